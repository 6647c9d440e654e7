// From a formula over a plan's slots and loops to a Statement, which knows of neither.
#pragma once

#include "planner/plan/plan.hpp"
#include "planner/plan/shape_environment.hpp"

namespace spardial::detail {

/// The step that writes `value` to a slot with these axes, its loops nested in `order`.
Step make_kernel_step(const Plan& plan, ShapeEnvironment& shapes, int slot, Formula value,
                      const Loops& axes, const Loops& order, Output output);

} // namespace spardial::detail
