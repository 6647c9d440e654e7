// Plans of several kernels whose temporaries fit the stack. On a few rows, a Frame and the pool
// would take longer than the kernels.
#pragma once

#include "backend/backend.hpp"

namespace spardial::detail {

/// Whether all steps of a plan for the CPU are kernels, with dense results and few temporaries.
bool may_run_on_stack(const Plan& plan);

/// Returns false, with nothing done, if the temporaries are too large.
bool run_on_stack(const Plan& plan, const Executables& kernels, Arguments arguments);

} // namespace spardial::detail
