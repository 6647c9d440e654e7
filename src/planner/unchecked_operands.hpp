// Operands whose indices a binding has left to be checked where they are read.
#pragma once

#include "planner/plan/plan.hpp"

namespace spardial::detail {

/// Lists them in `plan.unchecked`. Marks them in the statements that read them, if a schedule for
/// each of those checks indices, and otherwise sets `plan.checks_first`.
void check_indices_in_kernels(Plan& plan);

} // namespace spardial::detail
