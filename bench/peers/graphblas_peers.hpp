// SuiteSparse:GraphBLAS as a peer for masked products, where the build found it. Each function sets
// its number of threads for the whole process, and gives the methods that are ever the fastest.
#pragma once

#include "jobs/problems.hpp"
#include "support/problems.hpp"
#include "support/timer.hpp"

#include <string>
#include <vector>

namespace bench {

#ifdef SPARDIAL_BENCH_GRAPHBLAS
inline constexpr bool has_graphblas = true;
#else
inline constexpr bool has_graphblas = false;
#endif

std::string graphblas_version();

/// U * V' under the mask S, whose values are then scaled by S into those of P.
std::vector<Contender> graphblas_sddmm(Sddmm<float>& problem, int threads);

/// Writes to `count` the triangles of the graph whose strictly lower part is L.
std::vector<Contender> graphblas_triangles(const Csr& L, double& count, int threads);

/// PageRank from the graph's pattern, with the degrees and any transposition included.
std::vector<Contender> graphblas_pagerank(LinkGraph& graph, int threads);

} // namespace bench
