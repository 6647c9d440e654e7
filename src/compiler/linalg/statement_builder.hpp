// One statement as Linalg on tensors: a linalg.generic for its reduction, if it has one, and
// another for the rest, if there is any.
#pragma once

#include "compiler/linalg/linalg_body.hpp"
#include "ir/statement.hpp"

#include <mlir/IR/Builders.h>

namespace spardial::compiler {

/// A subclass says where the tensors come from.
class StatementBuilder {
public:
  StatementBuilder(Emitter& emitter, const detail::Statement& statement)
      : e_(emitter), b_(emitter.builder()), statement_(statement) {}
  virtual ~StatementBuilder() = default;

  /// Emits the operations at the builder's place, and gives the result.
  mlir::Value compute();

protected:
  /// A tensor or a number of the statement.
  virtual mlir::Value operand(int id) = 0;

  /// The tensor that the last operation writes into.
  virtual mlir::Value new_result() = 0;

  /// The tensor that holds the reduction for an epilogue.
  virtual mlir::Value new_sums() = 0;

  /// The type of the values that the last operation gives.
  [[nodiscard]] virtual ElementType yielded_type() const = 0;

  /// The loops that index the dimensions of an operand's tensor.
  [[nodiscard]] virtual detail::Loops loops_of_operand(int id) const = 0;

  /// A loop's coordinate in the whole tensor, given its index in the operation.
  virtual Val coordinate(int loop, Val index) = 0;

  /// Whether the operations go straight to the sparsifier.
  [[nodiscard]] virtual bool is_for_sparsifier() const = 0;

  Emitter& e_;
  mlir::ImplicitLocOpBuilder& b_;
  const detail::Statement& statement_;

private:
  using Body = std::function<Val(LinalgBody& body, Val old)>;

  Val number(const Formula& node);
  Val gather(const Formula& node, const Leaves& leaves);
  mlir::Value generic(const Formula& formula, const Formula* sample, mlir::Value out,
                      mlir::Value sums, const Body& emit);
};

} // namespace spardial::compiler
