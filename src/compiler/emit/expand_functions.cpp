#include "compiler/emit/expand_functions.hpp"

#include "compiler/emit/complex_vectors.hpp"
#include "compiler/emit/elementary.hpp"
#include "compiler/emit/exponential.hpp"

#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/Math/IR/Math.h>

namespace spardial::compiler {
namespace {

namespace math = mlir::math;

Real expansion_of(Emitter& e, mlir::Operation* op) {
  const Real x = Val(e, op->getOperand(0));
  if (mlir::isa<math::ExpOp>(op)) {
    return emit_exponential(e, x.value(), x.type());
  }
  if (mlir::isa<math::LogOp>(op)) {
    return emit_logarithm(x);
  }
  if (mlir::isa<math::TanhOp>(op)) {
    return emit_tanh(x);
  }
  if (mlir::isa<math::PowFOp>(op)) {
    return emit_power(x, Val(e, op->getOperand(1)));
  }
  return mlir::isa<math::SinOp>(op) ? emit_sine(x) : emit_cosine(x);
}

} // namespace

void expand_functions(Emitter& e, mlir::Operation* root) {
  if (e.target().device) {
    return;
  }
  const mlir::OpBuilder::InsertionGuard guard(e.builder());
  root->walk([&](mlir::Operation* op) {
    if (mlir::isa<mlir::complex::SqrtOp, mlir::complex::ExpOp>(op)) {
      e.builder().setInsertionPoint(op);
      const Function function =
          mlir::isa<mlir::complex::SqrtOp>(op) ? Function::sqrt : Function::exp;
      op->getResult(0).replaceAllUsesWith(call_on_parts(function, {e, op->getOperand(0)}).get());
      op->erase();
    }
  });
  llvm::SmallVector<mlir::Operation*> calls;
  root->walk([&](mlir::Operation* op) {
    if (mlir::isa<math::ExpOp, math::LogOp, math::TanhOp>(op) ||
        (e.target().has_fma && mlir::isa<math::PowFOp, math::SinOp, math::CosOp>(op))) {
      calls.push_back(op);
    }
  });
  for (mlir::Operation* call : calls) {
    e.builder().setInsertionPoint(call);
    call->getResult(0).replaceAllUsesWith(expansion_of(e, call).value().get());
    call->erase();
  }
}

} // namespace spardial::compiler
