// From the gpu dialect's sparse operations to calls of the runtime. MLIR's gpu-to-llvm has no way
// to pass a leading dimension or a column-major matrix.
#pragma once

#include "compiler/emit/emitter.hpp"

namespace mlir {
class Operation;
} // namespace mlir

namespace spardial::compiler {

void lower_library_ops(Emitter& e, mlir::Operation* module);

} // namespace spardial::compiler
