#include "compiler/llvm/passes.hpp"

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
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>
#include <mlir/Transforms/Passes.h>

#include <llvm/IR/Module.h>

#include <stdexcept>

namespace spardial::compiler {
namespace {

// Beside a sum for a sparse result, the loops carry a flag that says whether it has had a term. The
// sparsifier sets that in every loop of the sum, even where the loops inside it add nothing, and so
// stores zeros that are not in the pattern. Only the innermost may set it.
void legalise_insertion_flag(mlir::scf::YieldOp yield) {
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
void legalise_early_load(mlir::memref::LoadOp load) {
  for (const mlir::Value index : load.getIndices()) {
    mlir::Operation* maker = index.getDefiningOp();
    if (maker != nullptr && maker->getBlock() == load->getBlock() && load->isBeforeInBlock(maker)) {
      load->moveAfter(maker);
    }
  }
}

} // namespace

void Reproducer::note(mlir::Operation* module, const std::string& passes) const {
  if (text_ == nullptr) {
    return;
  }
  text_->clear();
  llvm::raw_string_ostream stream(*text_);
  module->print(stream);
  stream << "\n{-#\n  external_resources: {\n    mlir_reproducer: {\n"
         << "      pipeline: \"builtin.module(" << passes << ")\",\n"
         << "      disable_threading: true,\n      verify_each: true\n    }\n  }\n#-}\n";
}

void load_loop_dialects(mlir::MLIRContext& context) {
  context.loadDialect<mlir::arith::ArithDialect, mlir::complex::ComplexDialect,
                      mlir::func::FuncDialect, mlir::math::MathDialect, mlir::memref::MemRefDialect,
                      mlir::scf::SCFDialect, mlir::vector::VectorDialect>();
}

void load_tensor_dialects(mlir::MLIRContext& context) {
  context.loadDialect<mlir::bufferization::BufferizationDialect, mlir::linalg::LinalgDialect,
                      mlir::sparse_tensor::SparseTensorDialect>();
}

void sparsify(mlir::Operation* module, Reproducer reproducer) {
  Pipeline pipeline(module);
  pipeline.add(mlir::createSparseReinterpretMapPass());
  pipeline.run("the sparsifier", reproducer);
  reproducer.note(module, "sparsification");
  // The sparsification pass, without the tidying that would drop the flags that need mending.
  mlir::RewritePatternSet patterns(module->getContext());
  mlir::populateSparsificationPatterns(patterns);
  std::ignore =
      mlir::applyPatternsGreedily(module, std::move(patterns),
                                  mlir::GreedyRewriteConfig().setRegionSimplificationLevel(
                                      mlir::GreedySimplifyRegionLevel::Disabled));
  module->walk(legalise_insertion_flag);
  llvm::SmallVector<mlir::memref::LoadOp> loads;
  module->walk([&](mlir::memref::LoadOp load) { loads.push_back(load); });
  llvm::for_each(loads, legalise_early_load);
}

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
