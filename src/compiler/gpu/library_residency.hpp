// The sparsifier's calls of cuSPARSE copy each operand to the device and back, allocate, wait, and
// destroy their descriptors. This leaves only the descriptors and the product, on the caller's
// stream and arrays, with the program's own types, strides, transpositions and scale factors.
#pragma once

#include "compiler/emit/kernel_function.hpp"
#include "ir/library_call.hpp"

namespace spardial::compiler {

/// Rewrites the function in place. Of SpGEMM it keeps what comes before the result has its arrays,
/// or what comes after.
void make_resident(KernelFunction& function, const detail::LibraryCall& call, Phase phase);

} // namespace spardial::compiler
