// Moves masks inwards, through element-wise operations, until they meet the products below.
// mask(M, A - U * V) then costs M's entries, and not a dense matrix.
#pragma once

#include "ir/graph/syntax_tree.hpp"

namespace spardial::detail {

/// An equal expression. In it a vector may stand under a matrix's mask, as it did in a sum.
Syntax push_masks(Syntax expression, std::span<const TensorType> types);

} // namespace spardial::detail
