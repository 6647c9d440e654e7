#include "compiler/gpu/library_residency.hpp"

#include "compiler/emit/formula_emitter.hpp"
#include "compiler/gpu/library_lowering.hpp"
#include "ir/library_imports.hpp"

#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>

namespace spardial::compiler {
namespace {

class Residency {
public:
  Residency(KernelFunction& function, const detail::LibraryCall& call)
      : f_(function), e_(function.emitter()), b_(e_.builder()), call_(call) {}

  void rewrite(Phase phase) {
    mlir::Block& body = f_.body();
    const auto stock = llvm::to_vector(llvm::make_pointer_range(body.without_terminator()));
    const auto products =
        llvm::filter_to_vector(stock, [&](mlir::Operation* op) { return does_work(op, phase); });
    body.getTerminator()->setOperands({});
    b_.setInsertionPoint(body.getTerminator());

    // The runtime's session stands for the stream, and for the workspaces that it keeps.
    const mlir::Value workspace = f_.fixed_scratch(ElementType::u8, 0).get();
    const mlir::Value session = mlir::memref::ExtractAlignedPointerAsIndexOp::create(b_, workspace);
    token_ = mlir::UnrealizedConversionCastOp::create(b_, b_.getType<mlir::gpu::AsyncTokenType>(),
                                                      session)
                 .getResult(0);
    pass_scale_factors(session);

    const auto* operand = call_.operands.begin();
    for (const mlir::Value handle : llvm::to_vector(products[0]->getOperands())) {
      if (mlir::isa<mlir::gpu::SparseSpMatHandleType>(handle.getType())) {
        bind_sparse(handle.getDefiningOp(), *operand++);
      } else if (mlir::isa<mlir::gpu::SparseDnTensorHandleType>(handle.getType())) {
        bind_dense(handle.getDefiningOp<mlir::gpu::CreateDnTensorOp>(), *operand++);
      } else if (mlir::isa<mlir::gpu::SparseSpGEMMOpHandleType>(handle.getType())) {
        keep(handle.getDefiningOp());
      }
    }
    for (mlir::Operation* product : products) {
      bind_product(product, workspace);
    }
    for (mlir::Operation* op : llvm::reverse(stock)) {
      if (!llvm::is_contained(kept_, op)) {
        op->dropAllUses();
        op->erase();
      }
    }
  }

private:
  // Each step of SpGEMM is there twice, and the first only asks how large its workspace is.
  static bool does_work(mlir::Operation* op, Phase phase) {
    using namespace mlir::gpu;
    if (auto step = mlir::dyn_cast<SpGEMMWorkEstimationOrComputeOp>(op)) {
      return phase == Phase::symbolic && step.getBufferSzNew().use_empty();
    }
    return phase == Phase::numeric && mlir::isa<SpMVOp, SpMMOp, SDDMMOp, SpGEMMCopyOp>(op);
  }

  // Puts it at the end of the stream. The first operand of each is the token that it waits for.
  void keep(mlir::Operation* op) {
    op->moveBefore(f_.body().getTerminator());
    op->setOperand(0, token_);
    token_ = op->getResults().back();
    kept_.push_back(op);
  }

  // The gpu dialect has no place for them.
  void pass_scale_factors(mlir::Value session) {
    const Leaves numbers = [this](const Formula& node) {
      return node.is_number() ? f_.number(node.id) : Val();
    };
    llvm::SmallVector<mlir::Value> arguments{session};
    for (const Formula* scale : {&call_.alpha, &call_.beta}) {
      const Val value = emit_as(e_, *scale, call_.computed, numbers);
      for (const Function part : {Function::real, Function::imag}) {
        const Val number = e_.call(part, call_.computed, {value});
        arguments.push_back(e_.convert(number, real_type(call_.computed), ElementType::f64).get());
      }
    }
    call_import(e_, detail::library_imports::scale, arguments);
  }

  mlir::Value values(int tensor) {
    mlir::Value buffer = f_.values(tensor).get();
    buffer.setType(mlir::MemRefType::get(
        {mlir::ShapedType::kDynamic}, library_type(e_, f_.program().tensors[tensor].type.element)));
    return buffer;
  }

  void bind_dense(mlir::gpu::CreateDnTensorOp op, const detail::LibraryOperand& operand) {
    const Access& tensor = f_.program().tensors[operand.tensor];
    llvm::SmallVector<mlir::Value> extents;
    llvm::SmallVector<mlir::OpFoldResult> strides;
    for (const int loop : operand.loops) {
      extents.push_back(f_.extent(loop).get());
      strides.push_back(mlir::getAsOpFoldResult(
          f_.stride(operand.tensor, detail::position_of(tensor.loops, loop)).get()));
    }
    mlir::Value buffer = values(operand.tensor);
    if (extents.size() == 2) {
      buffer = mlir::memref::ReinterpretCastOp::create(b_, buffer, b_.getIndexAttr(0),
                                                       mlir::getAsOpFoldResult(extents), strides);
    }
    op.getMemrefMutable().set(buffer);
    op.getDimsMutable().assign(extents);
    keep(op);
  }

  void bind_sparse(mlir::Operation* op, const detail::LibraryOperand& operand) {
    const int id = operand.pattern;
    const detail::TensorType& type = f_.program().tensors[id].type;
    const Val rows = f_.extent(operand.loops[0]);
    const Val columns = f_.extent(operand.loops[1]);
    const Val entries = f_.size(id);
    const mlir::Value starts = (type.is_list() ? f_.indices(id, 0) : f_.offsets(id, 1)).get();
    const mlir::Value indices = f_.indices(id, 1).get();
    if (!type.is_blocked()) {
      op->setOperands({token_, rows.get(), columns.get(), entries.get(), starts, indices,
                       values(operand.tensor)});
      keep(op);
      return;
    }
    const std::int64_t side = type.level(0).block;
    const std::array counts{rows / side, columns / side, entries / (side * side), e_.index(side)};
    auto blocked = mlir::gpu::CreateBsrOp::create(
        b_, op->getResult(0).getType(), token_.getType(), token_, counts[0].get(), counts[1].get(),
        counts[2].get(), counts[3].get(), counts[3].get(), starts, indices, values(operand.tensor));
    op->getResult(0).replaceAllUsesWith(blocked.getSpmat());
    keep(blocked);
  }

  void bind_product(mlir::Operation* op, mlir::Value workspace) {
    const auto mode = [&](int side) {
      return b_.getAttr<mlir::gpu::TransposeModeAttr>(
          static_cast<mlir::gpu::TransposeMode>(call_.operands[side].transposition));
    };
    op->setAttr("modeA", mode(0));
    if (call_.function != detail::LibraryFunction::spmv) {
      op->setAttr("modeB", mode(1));
    }
    op->setAttr("computeType", mlir::TypeAttr::get(library_type(e_, call_.computed)));
    for (mlir::OpOperand& operand : op->getOpOperands()) {
      if (mlir::isa<mlir::MemRefType>(operand.get().getType())) {
        operand.set(workspace);
      } else if (operand.get().getType().isIndex()) {
        operand.set(e_.index(0).get());
      }
    }
    keep(op);
  }

  KernelFunction& f_;
  Emitter& e_;
  mlir::ImplicitLocOpBuilder& b_;
  const detail::LibraryCall& call_;
  mlir::Value token_;
  llvm::SmallVector<mlir::Operation*> kept_;
};

} // namespace

void make_resident(KernelFunction& function, const detail::LibraryCall& call, Phase phase) {
  Residency(function, call).rewrite(phase);
}

} // namespace spardial::compiler
