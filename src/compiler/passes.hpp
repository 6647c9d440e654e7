// The MLIR pass pipelines. Each throws std::runtime_error if it fails.
#pragma once

#include <memory>
#include <string>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace mlir {
class MLIRContext;
class Operation;
} // namespace mlir

namespace spardial::compiler {

/// Loads every dialect that a kernel passes through.
void load_dialects(mlir::MLIRContext& context);

/// Turns each linalg.generic on sparse tensors into loops.
void sparsify(mlir::Operation* module);

/// Turns what is left of Linalg into loops, and tidies up.
void finish_loops(mlir::Operation* module);

std::unique_ptr<llvm::Module> lower_to_llvm(mlir::Operation* module, llvm::LLVMContext& context);

} // namespace spardial::compiler
