// Products with a matrix that is made of others, which work on its parts and do not form it.
#pragma once

#include "planner/lowering/lowerer.hpp"

namespace spardial::detail {

/// Whether a value is a product of such a matrix with a dense tensor, or of a diagonal one with
/// any.
bool is_structured_product(Value value);

Formula lower_structured_product(Lowerer& lowerer, Value product, const Loops& axes, Use use);

} // namespace spardial::detail
