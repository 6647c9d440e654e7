// From the gpu dialect's sparse operations to calls of the runtime. MLIR's gpu-to-llvm has no way
// to pass a leading dimension or a column-major matrix.
#pragma once

#include "compiler/emit/emitter.hpp"

namespace mlir {
class Operation;
class ValueRange;
} // namespace mlir

namespace spardial::compiler {

/// As Emitter::type, but a half is a floating-point type, which the library must know.
mlir::Type library_type(Emitter& e, ElementType element);

/// Calls one of library_imports.hpp. The result is null for those that have none.
mlir::Value call_import(Emitter& e, const char* name, mlir::ValueRange arguments);

void lower_library_ops(Emitter& e, mlir::Operation* module);

} // namespace spardial::compiler
