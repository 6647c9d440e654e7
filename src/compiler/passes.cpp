#include "compiler/passes.hpp"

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
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/Linalg/Passes.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/SparseTensor/IR/SparseTensor.h>
#include <mlir/Dialect/SparseTensor/Transforms/Passes.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>
#include <mlir/Transforms/Passes.h>

#include <llvm/IR/Module.h>

#include <stdexcept>

namespace spardial::compiler {
namespace {

template <class... Passes> void run(const char* stage, mlir::Operation* module, Passes... passes) {
  mlir::PassManager manager(module->getContext());
  // The callers verify between the stages, which costs less than between all passes.
  manager.enableVerifier(false);
  (manager.addPass(std::move(passes)), ...);
  if (mlir::failed(manager.run(module))) {
    throw std::runtime_error(std::string(stage) + " failed");
  }
}

// Beside a sum for a sparse result, the loops carry a flag that says whether it has had a term. The
// sparsifier sets that in every loop of the sum, even where the loops inside it add nothing, and so
// stores zeros that are not in the pattern. Only the innermost may set it.
void mend_insertion_flag(mlir::scf::YieldOp yield) {
  for (unsigned flag = 1; flag < yield.getNumOperands(); ++flag) {
    const auto sum = mlir::dyn_cast<mlir::OpResult>(yield.getOperand(flag - 1));
    if (!sum || !yield.getOperand(flag).getType().isInteger(1) ||
        !mlir::isa<mlir::scf::ForOp, mlir::scf::WhileOp>(sum.getOwner()) ||
        sum.getResultNumber() + 1 == sum.getOwner()->getNumResults()) {
      continue;
    }
    const mlir::Value inner = sum.getOwner()->getResult(sum.getResultNumber() + 1);
    if (inner.getType().isInteger(1)) {
      yield.setOperand(flag, inner);
    }
  }
}

// The load of a dense operand that a region uses may be put before the code for its own index.
void mend_early_load(mlir::memref::LoadOp load) {
  for (const mlir::Value index : load.getIndices()) {
    mlir::Operation* maker = index.getDefiningOp();
    if (maker != nullptr && maker->getBlock() == load->getBlock() && load->isBeforeInBlock(maker)) {
      load->moveAfter(maker);
    }
  }
}

} // namespace

void load_dialects(mlir::MLIRContext& context) {
  context.loadDialect<mlir::arith::ArithDialect, mlir::bufferization::BufferizationDialect,
                      mlir::complex::ComplexDialect, mlir::func::FuncDialect,
                      mlir::linalg::LinalgDialect, mlir::math::MathDialect, mlir::scf::SCFDialect,
                      mlir::sparse_tensor::SparseTensorDialect, mlir::vector::VectorDialect>();
  mlir::registerBuiltinDialectTranslation(context);
  mlir::registerLLVMDialectTranslation(context);
}

void sparsify(mlir::Operation* module) {
  run("the sparsifier", module, mlir::createSparseReinterpretMapPass());
  // The sparsification pass, without the tidying that would drop the flags that need mending.
  mlir::RewritePatternSet patterns(module->getContext());
  mlir::populateSparsificationPatterns(patterns);
  std::ignore =
      mlir::applyPatternsGreedily(module, std::move(patterns),
                                  mlir::GreedyRewriteConfig().setRegionSimplificationLevel(
                                      mlir::GreedySimplifyRegionLevel::Disabled));
  module->walk(mend_insertion_flag);
  llvm::SmallVector<mlir::memref::LoadOp> loads;
  module->walk([&](mlir::memref::LoadOp load) { loads.push_back(load); });
  llvm::for_each(loads, mend_early_load);
}

void finish_loops(mlir::Operation* module) {
  run("the lowering to loops", module, mlir::createConvertLinalgToLoopsPass(),
      mlir::createSparseBufferRewritePass(), mlir::createLowerAffinePass(),
      mlir::createCanonicalizerPass(), mlir::createCSEPass());
  module->walk([](mlir::Operation* op) {
    const llvm::StringRef dialect = op->getName().getDialectNamespace();
    if (dialect == "linalg" || dialect == "sparse_tensor" || dialect == "tensor") {
      op->emitError() << op->getName() << " survived the lowering to loops";
    }
  });
}

std::unique_ptr<llvm::Module> lower_to_llvm(mlir::Operation* module, llvm::LLVMContext& context) {
  run("the lowering to LLVM", module, mlir::createConvertComplexToStandardPass(),
      mlir::createSCFToControlFlowPass(), mlir::createConvertVectorToLLVMPass(),
      mlir::createConvertMathToLLVMPass(), mlir::createConvertComplexToLLVMPass(),
      mlir::createFinalizeMemRefToLLVMConversionPass(), mlir::createArithToLLVMConversionPass(),
      mlir::createConvertFuncToLLVMPass(), mlir::createConvertControlFlowToLLVMPass(),
      mlir::createUBToLLVMConversionPass(), mlir::createReconcileUnrealizedCastsPass());
  std::unique_ptr<llvm::Module> translated =
      mlir::translateModuleToLLVMIR(module, context, "spardial");
  if (!translated) {
    throw std::runtime_error("the translation to LLVM IR failed");
  }
  return translated;
}

} // namespace spardial::compiler
