#include "compiler/sparsifier/carried_sums.hpp"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/IR/IRMapping.h>

namespace spardial::compiler {
namespace {

using mlir::linalg::LinalgOp;

llvm::SmallVector<mlir::Value> indices_of(LinalgOp op, mlir::OpOperand* operand,
                                          mlir::ValueRange point) {
  return llvm::map_to_vector(op.getMatchingIndexingMap(operand).getResults(),
                             [&](mlir::AffineExpr index) -> mlir::Value {
                               return point[mlir::cast<mlir::AffineDimExpr>(index).getPosition()];
                             });
}

// Emits the operation's body at one point, and returns the sum after it.
mlir::Value add_term(mlir::OpBuilder& b, LinalgOp op, mlir::ValueRange point, mlir::Value sum) {
  mlir::IRMapping values;
  values.map(op.getRegionOutputArgs()[0], sum);
  for (mlir::OpOperand* operand : op.getDpsInputOperands()) {
    mlir::Value element = operand->get();
    if (!op.isScalar(operand)) {
      element =
          mlir::memref::LoadOp::create(b, op.getLoc(), element, indices_of(op, operand, point));
    }
    values.map(op.getMatchingBlockArgument(operand), element);
  }
  for (mlir::Operation& step : op.getBlock()->without_terminator()) {
    b.clone(step, values);
  }
  return values.lookupOrDefault(op.getBlock()->getTerminator()->getOperand(0));
}

bool reduces_innermost(LinalgOp op) {
  return op.getNumReductionLoops() > 0 && op.getNumDpsInits() == 1 && !op.hasIndexSemantics() &&
         llvm::is_sorted(op.getIteratorTypesArray()) &&
         llvm::all_of(op.getIndexingMapsArray(),
                      [](mlir::AffineMap map) { return map.isProjectedPermutation(); });
}

} // namespace

void carry_sums(LinalgOp op) {
  if (!reduces_innermost(op)) {
    return;
  }
  mlir::OpBuilder builder(op);
  const mlir::Location place = op.getLoc();
  const auto extents =
      llvm::map_to_vector(op.createLoopRanges(builder, place), [&](const mlir::Range& range) {
        return mlir::getValueOrCreateConstantIndexOp(builder, place, range.size);
      });
  const auto nest = [&](mlir::OpBuilder& b, mlir::ValueRange ends, mlir::ValueRange carried,
                        const auto& body) {
    const auto all = [&](std::int64_t number) {
      return mlir::scf::ValueVector(ends.size(),
                                    mlir::arith::ConstantIndexOp::create(b, place, number));
    };
    const mlir::scf::ValueVector zeros = all(0);
    return mlir::scf::buildLoopNest(b, place, zeros, ends, all(1), carried, body).results;
  };
  const unsigned kept = op.getNumParallelLoops();
  mlir::OpOperand* result = op.getDpsInitOperand(0);
  nest(builder, mlir::ValueRange(extents).take_front(kept), {},
       [&](mlir::OpBuilder& b, mlir::Location, mlir::ValueRange outer, mlir::ValueRange) {
         const auto element = indices_of(op, result, outer);
         const mlir::Value old = mlir::memref::LoadOp::create(b, place, result->get(), element);
         const auto sums =
             nest(b, mlir::ValueRange(extents).drop_front(kept), old,
                  [&](mlir::OpBuilder& inside, mlir::Location, mlir::ValueRange inner,
                      mlir::ValueRange sum) {
                    llvm::SmallVector<mlir::Value> point(outer);
                    llvm::append_range(point, inner);
                    return mlir::scf::ValueVector{add_term(inside, op, point, sum[0])};
                  });
         mlir::memref::StoreOp::create(b, place, sums[0], result->get(), element);
         return mlir::scf::ValueVector{};
       });
  op->erase();
}

} // namespace spardial::compiler
