// Plans of several kernels whose temporaries fit the stack. On a few rows, a Frame and the pool
// would take longer than the kernels.
#pragma once

#include "backend/backend.hpp"

namespace spardial::detail {

/// Whether a plan for the CPU has only kernels and few temporaries, and what their results are.
enum class StackUse : std::uint8_t { none, dense, sparse_vectors };

StackUse stack_use_of(const Plan& plan);

/// Returns false, with no result changed, if the temporaries are too large.
bool run_on_stack(const Plan& plan, StackUse use, const Executables& kernels, Arguments arguments);

} // namespace spardial::detail
