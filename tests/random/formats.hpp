// Random formats, and what a format does to a pattern.
#pragma once

#include "expression.hpp"
#include "random.hpp"
#include "values.hpp"

#include <vector>

namespace random_test {

/// With 32-bit signed indices and offsets.
TensorType draw_format(Random& random, ElementType element, int rank, bool sparse);

bool is_csr(const TensorType& type);
bool is_two_of_four(const TensorType& type);

/// Whether the headers can view the caller's arrays in this format.
bool has_views(const TensorType& type);

bool blocks_divide(const TensorType& type, const Point& extents);

/// The positions, in sets that differ only at the levels from `first_level` on.
std::vector<std::vector<Point>> groups_of(const TensorType& type, const Point& extents,
                                          int first_level);

/// Adds the zeros that the dense levels below the last sparse one store.
void fill_blocks(const TensorType& type, Values& values);

} // namespace random_test
