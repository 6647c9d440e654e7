#include "compiler/llvm/lowering.hpp"

#include "compiler/llvm/pipeline.hpp"

#include <mlir/Conversion/AffineToStandard/AffineToStandard.h>
#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h>
#include <mlir/Conversion/ComplexToStandard/ComplexToStandard.h>
#include <mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h>
#include <mlir/Conversion/FuncToLLVM/ConvertFuncToLLVMPass.h>
#include <mlir/Conversion/MathToLLVM/MathToLLVM.h>
#include <mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h>
#include <mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h>
#include <mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h>
#include <mlir/Conversion/UBToLLVM/UBToLLVM.h>
#include <mlir/Conversion/VectorToLLVM/ConvertVectorToLLVMPass.h>
#include <mlir/Dialect/Linalg/Passes.h>
#include <mlir/Dialect/SparseTensor/Transforms/Passes.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>
#include <mlir/Transforms/Passes.h>

#include <llvm/IR/Module.h>

#include <stdexcept>

namespace spardial::compiler {

void finish_loops(mlir::Operation* module, Reproducer reproducer) {
  Pipeline pipeline(module);
  pipeline.add_for("linalg", mlir::createConvertLinalgToLoopsPass(), mlir::createLowerAffinePass());
  pipeline.add_for("sparse_tensor", mlir::createSparseBufferRewritePass());
  pipeline.add_for("affine", mlir::createLowerAffinePass());
  pipeline.add(mlir::createCanonicalizerPass(), mlir::createCSEPass());
  pipeline.run("the lowering to loops", reproducer);
  module->walk([](mlir::Operation* op) {
    const llvm::StringRef dialect = op->getName().getDialectNamespace();
    if (dialect == "linalg" || dialect == "sparse_tensor" || dialect == "tensor") {
      op->emitError() << op->getName() << " survived the lowering to loops";
    }
  });
}

std::unique_ptr<llvm::Module> lower_to_llvm(mlir::Operation* module, llvm::LLVMContext& context,
                                            Reproducer reproducer) {
  Pipeline pipeline(module);
  pipeline.add_for("complex", mlir::createConvertComplexToStandardPass());
  pipeline.add(mlir::createSCFToControlFlowPass());
  pipeline.add_for("vector", mlir::createConvertVectorToLLVMPass());
  pipeline.add(mlir::createConvertMathToLLVMPass(), mlir::createConvertComplexToLLVMPass(),
               mlir::createFinalizeMemRefToLLVMConversionPass(),
               mlir::createArithToLLVMConversionPass(), mlir::createConvertFuncToLLVMPass(),
               mlir::createConvertControlFlowToLLVMPass(), mlir::createUBToLLVMConversionPass(),
               mlir::createReconcileUnrealizedCastsPass());
  pipeline.run("the lowering to LLVM", reproducer);
  mlir::registerBuiltinDialectTranslation(*module->getContext());
  mlir::registerLLVMDialectTranslation(*module->getContext());
  std::unique_ptr<llvm::Module> translated =
      mlir::translateModuleToLLVMIR(module, context, "spardial");
  if (!translated) {
    throw std::runtime_error("the translation to LLVM IR failed");
  }
  return translated;
}

} // namespace spardial::compiler
