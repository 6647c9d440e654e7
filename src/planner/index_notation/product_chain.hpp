// The order in which a chain of matrix products is multiplied out.
#pragma once

#include "planner/index_notation/fusion.hpp"

#include <spardial/detail/graph_builder.hpp>

#include <vector>

namespace spardial::detail {

/// Whether a value is a product of three or more factors, written from left to right, whose order
/// changes no more than its rounding.
bool is_product_chain(Value value);

/// The product of matrices, of which the last may be a vector. It keeps the written order, or
/// avoids a sparse product before a dense factor, unless another is estimated to be much cheaper.
Formula multiply_chain(std::vector<Term> factors, ElementType type, Fusion& fusion);

} // namespace spardial::detail
