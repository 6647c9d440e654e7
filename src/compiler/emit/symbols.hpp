// What a function needs from the module around it, added when it is first used.
#pragma once

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/BuiltinOps.h>

namespace spardial::compiler {

/// The module's symbol of this name, which `make` adds if it is missing.
template <class Op, class Make>
Op find_or_add(mlir::ImplicitLocOpBuilder& b, const char* name, const Make& make) {
  auto module = b.getBlock()->getParentOp()->getParentOfType<mlir::ModuleOp>();
  if (auto known = module.lookupSymbol<Op>(name)) {
    return known;
  }
  const mlir::OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(module.getBody());
  return make();
}

/// Calls a function that is defined outside the module.
inline mlir::func::CallOp call_external(mlir::ImplicitLocOpBuilder& b, const char* name,
                                        mlir::ValueRange arguments, mlir::TypeRange results) {
  const auto callee = find_or_add<mlir::func::FuncOp>(b, name, [&] {
    auto declared =
        mlir::func::FuncOp::create(b, name, b.getFunctionType(arguments.getTypes(), results));
    declared.setPrivate();
    return declared;
  });
  return mlir::func::CallOp::create(b, callee, arguments);
}

} // namespace spardial::compiler
