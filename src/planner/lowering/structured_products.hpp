// Products with a matrix that is made of others, which work on its parts and do not form it.
#pragma once

#include "planner/lowering/lowerer.hpp"

namespace spardial::detail {

/// Whether a value is a product of such a matrix with a dense tensor, or of a diagonal one with
/// any.
bool is_structured_product(Value value);

/// Whether a matrix is diagonal_matrix() of a dense vector, a multiple of that or a transpose.
bool is_diagonal_of_vector(Value matrix);

/// Whether a slice along a dimension can move into a product's factors without forming such a
/// matrix.
bool slices_without_forming(Value product, int dimension);

Formula lower_structured_product(Lowerer& lowerer, Value product, const Loops& axes, Use use);

} // namespace spardial::detail
