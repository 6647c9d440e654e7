// The pipelines of MLIR's own passes. Each throws std::runtime_error if it fails.
#pragma once

#include "compiler/llvm/reproducer.hpp"

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace spardial::compiler {

/// Turns the dense Linalg that the sparsifier has left into loops, and tidies up.
void finish_loops(mlir::Operation* module, Reproducer reproducer);

std::unique_ptr<llvm::Module> lower_to_llvm(mlir::Operation* module, llvm::LLVMContext& context,
                                            Reproducer reproducer);

} // namespace spardial::compiler
