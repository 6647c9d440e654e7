// The graph algorithms as one would write them by hand, on one thread.
#pragma once

#include "support/inputs.hpp"

#include <cstdint>
#include <vector>

namespace bench {

/// With a queue. A node that is not reached has -1.
std::vector<std::int64_t> plain_levels(const Csr& A, std::int32_t source);

/// Dijkstra's method, with a binary heap.
std::vector<double> plain_distances(const Csr& A, std::int32_t source);

/// Lists each node's neighbours of a higher degree, and intersects those lists by marks.
std::int64_t plain_triangles(const Csr& A);

/// By union and find. The components are numbered in the order of their first nodes.
std::vector<std::int64_t> plain_components(const Csr& A);

} // namespace bench
