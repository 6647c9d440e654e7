// From the sparsifier's loops on tensors to loops on the caller's own buffers. It stands in for
// MLIR's bufferization and sparse code generation, which copy strided operands, allocate results by
// doubling, and check no size. Here every tensor has its place beforehand, and nothing is
// allocated.
#pragma once

#include "compiler/emit/kernel_function.hpp"
#include "compiler/sparsifier/legal_linalg.hpp"

namespace spardial::compiler {

/// Rewrites a sparsified function in place.
void bind_buffers(const LinalgFunction& source, KernelFunction& function, Phase phase);

} // namespace spardial::compiler
