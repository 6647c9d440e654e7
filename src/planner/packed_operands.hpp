// Plans are made as if optimized matrices were CSR. This then decides how each is read.
#pragma once

#include "planner/plan/shape_environment.hpp"

namespace spardial::detail {

/// Hands an argument over packed if every step that reads it is a product that its layout has a
/// schedule for. The others are listed in `plan.unpacked`.
void use_packed_operands(Plan& plan, ShapeEnvironment& shapes);

} // namespace spardial::detail
