// Replaces a statement of Linalg by a launch of functions on buffers.
#pragma once

#include "compiler/emit/kernel_function.hpp"
#include "compiler/linalg/reader.hpp"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/PatternMatch.h>

namespace spardial::compiler {

class KernelBuilder {
public:
  /// `schedule` is "general" for the sparsifier's loops.
  KernelBuilder(const LinalgStatement& source, const Target& target, std::string schedule);

  /// Its builder stands at the end of the module.
  [[nodiscard]] Emitter& emitter() { return emitter_; }

  /// A name that is new to the module, for the function that runs in this turn.
  [[nodiscard]] std::string function_name(Phase phase, int turn) const;

  void add_function(mlir::func::FuncOp function, int turn, Signature signature);

  /// Erases the statement's operations.
  void replace(mlir::RewriterBase& rewriter);

private:
  const LinalgStatement& source_;
  std::string schedule_;
  mlir::ModuleOp module_;
  mlir::ImplicitLocOpBuilder builder_;
  Emitter emitter_;
  /// By turn.
  std::vector<std::pair<mlir::func::FuncOp, Signature>> functions_;
  detail::ScratchNeed scratch_;
  detail::Sharing sharing_;
};

/// The statements of a module's functions, in order.
llvm::SmallVector<mlir::Operation*> statements_in(mlir::ModuleOp module);

} // namespace spardial::compiler
