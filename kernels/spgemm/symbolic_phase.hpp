// The symbolic phase of a sparse product.
#pragma once

#include "compiler/emit/kernel_function.hpp"

namespace spardial::compiler {

/// Counts the entries of each row, and records the cheapest ProductPhase::Way to write it.
void emit_symbolic_phase(KernelFunction& function);

} // namespace spardial::compiler
