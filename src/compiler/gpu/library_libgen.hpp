// The sparsifier's enable-gpu-libgen, on the bare product in the one form that it matches.
#pragma once

#include "compiler/driver/compilation.hpp"
#include "ir/library_call.hpp"

namespace spardial::compiler {

/// Adds a function of gpu dialect operations as the sparsifier leaves them, and gives its body.
mlir::Block& generate_library_ops(Compilation& compilation, const detail::LibraryCall& call,
                                  const char* name);

} // namespace spardial::compiler
