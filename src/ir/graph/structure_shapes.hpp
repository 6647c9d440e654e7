// The shape rules of slices, of matrices that are made of others, and of statistics.
#pragma once

#include "ir/graph/operations.hpp"

namespace spardial::detail::shape_rules {

Subscripts slice(const Application& node);
Subscripts insert(const Application& node);
Subscripts mask_positions(const Application& node);
Subscripts stack(const Application& node);
Subscripts kron(const Application& node);

/// A matrix whose sides are as long as ranges. One range serves both.
Subscripts of_ranges(const Application& node);

/// A column, or a diagonal matrix.
Subscripts of_vector(const Application& node);

Subscripts with_diagonal(const Application& node);
Subscripts square(const Application& node);
Subscripts argmax(const Application& node);
Subscripts top_k(const Application& node);

} // namespace spardial::detail::shape_rules
