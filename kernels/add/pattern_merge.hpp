// The symbolic phase of a sparse sum, intersection or complement.
#pragma once

#include "compiler/emit/kernel_function.hpp"

namespace spardial::compiler {

/// Counts the entries of each row, and records which operands have each, as SumPhase lays that out.
/// The counts of a given pattern are compared instead.
void emit_pattern_merge(KernelFunction& function);

} // namespace spardial::compiler
