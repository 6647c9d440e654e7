#include "compiler/gpu/cusparse_lowering.hpp"

#include "compiler/dialect/types.hpp"
#include "compiler/emit/library_calls.hpp"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>

#include <llvm/ADT/TypeSwitch.h>

namespace spardial::compiler {
namespace {

namespace imports = detail::library_imports;

class LibraryLowering {
public:
  explicit LibraryLowering(Emitter& emitter) : e_(emitter), b_(emitter.builder()) {}

  void lower(mlir::Block& body) {
    auto stream = *body.getOps<mlir::UnrealizedConversionCastOp>().begin();
    session_ = stream->getOperand(0);
    llvm::SmallVector<mlir::Operation*> lowered{stream};
    for (mlir::gpu::AsyncOpInterface op : body.getOps<mlir::gpu::AsyncOpInterface>()) {
      b_.setInsertionPoint(op);
      lower(op.getOperation());
      lowered.push_back(op);
    }
    for (mlir::Operation* op : llvm::reverse(lowered)) {
      op->erase();
    }
  }

private:
  void lower(mlir::Operation* operation) {
    using namespace mlir::gpu;
    llvm::TypeSwitch<mlir::Operation*>(operation)
        .Case([&](CreateDnTensorOp op) { describe_dense(op); })
        .Case([&](CreateCsrOp op) { describe_sparse(op, imports::Format::csr, number(1)); })
        .Case([&](CreateCooOp op) { describe_sparse(op, imports::Format::coo, number(1)); })
        .Case(
            [&](CreateBsrOp op) { describe_sparse(op, imports::Format::bsr, op.getRBlockSize()); })
        .Case([&](SpMVOp op) { multiply(op, imports::spmv, TransposeMode::NON_TRANSPOSE); })
        .Case([&](SpMMOp op) { multiply(op, imports::spmm, op.getModeB()); })
        .Case([&](SDDMMOp op) { multiply(op, imports::sddmm, op.getModeB()); })
        .Case([&](SpGEMMCopyOp op) { multiply(op, imports::spgemm_copy, op.getModeB()); })
        .Case([&](SpGEMMWorkEstimationOrComputeOp op) {
          const bool computes = op.getKind() == SpGEMMWorkEstimationOrComputeKind::COMPUTE;
          multiply(op, computes ? imports::spgemm_compute : imports::spgemm_estimate,
                   op.getModeB());
        });
  }

  template <class Number> mlir::Value number(Number value) {
    return e_.index(static_cast<std::int64_t>(value)).get();
  }

  mlir::Value address(mlir::Value buffer) {
    return mlir::memref::ExtractAlignedPointerAsIndexOp::create(b_, buffer);
  }

  mlir::Value element_number(mlir::Type type) {
    return number(element_type_of(type).value_or(ElementType::f64));
  }

  static mlir::Type element_of(mlir::Value buffer) {
    return mlir::cast<mlir::MemRefType>(buffer.getType()).getElementType();
  }

  void describe_dense(mlir::gpu::CreateDnTensorOp op) {
    const auto buffer = op.getMemref();
    imports::Format format = imports::Format::vector;
    mlir::Value columns = number(1);
    mlir::Value leading = columns;
    if (op.getDims().size() == 2) {
      const bool by_rows = buffer.getType().getStridesAndOffset().first[1] == 1;
      format = by_rows ? imports::Format::row_major : imports::Format::column_major;
      columns = op.getDims()[1];
      leading =
          mlir::memref::ExtractStridedMetadataOp::create(b_, buffer).getStrides()[by_rows ? 0 : 1];
    }
    const mlir::Value none = number(0);
    operands_[op.getDnTensor()] =
        call_import(b_, imports::describe,
                    {session_, number(format), element_number(element_of(buffer)), none,
                     op.getDims()[0], columns, none, leading, none, none, address(buffer)});
  }

  // After its token, each starts with its rows, columns and entries, and ends with its arrays.
  void describe_sparse(mlir::Operation* op, imports::Format format, mlir::Value block) {
    const mlir::ValueRange in = op->getOperands().drop_front();
    const mlir::ValueRange arrays = in.take_back(3);
    operands_[op->getResult(0)] =
        call_import(b_, imports::describe,
                    {session_, number(format), element_number(element_of(arrays[2])),
                     number(element_of(arrays[1]).getIntOrFloatBitWidth() / 8), in[0], in[1], in[2],
                     block, address(arrays[0]), address(arrays[1]), address(arrays[2])});
  }

  template <class Op> void multiply(Op op, const char* import, mlir::gpu::TransposeMode right) {
    llvm::SmallVector<mlir::Value> arguments{session_, number(op.getModeA()), number(right)};
    for (const mlir::Value handle : op->getOperands()) {
      if (const mlir::Value operand = operands_.lookup(handle)) {
        arguments.push_back(operand);
      }
    }
    arguments.push_back(element_number(op.getComputeType()));
    call_import(b_, import, arguments);
  }

  Emitter& e_;
  mlir::ImplicitLocOpBuilder& b_;
  mlir::Value session_;
  /// What the runtime gave for each handle.
  llvm::DenseMap<mlir::Value, mlir::Value> operands_;
};

} // namespace

void lower_library_ops(Emitter& e, mlir::Operation* module) {
  for (mlir::func::FuncOp function : module->getRegion(0).getOps<mlir::func::FuncOp>()) {
    if (!function.getOps<mlir::UnrealizedConversionCastOp>().empty()) {
      LibraryLowering(e).lower(function.front());
    }
  }
}

} // namespace spardial::compiler
