// Fusion across kernels. Where consecutive kernels all work row by row, they run together on one
// panel of rows at a time, and what passes between them is never stored whole.
#pragma once

#include "planner/plan/plan.hpp"

namespace spardial::detail {

/// Sets `joins_next` on steps. The last uses must be known.
void join_panels(Plan& plan);

} // namespace spardial::detail
