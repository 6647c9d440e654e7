// Reads the scalar operations in the region of a Linalg operation as a formula.
#pragma once

#include "ir/formula.hpp"

#include <mlir/IR/Operation.h>

#include <functional>

namespace spardial::compiler {

using detail::ElementType;
using detail::Formula;
using detail::Function;
using detail::Kind;

/// As in Linalg, plain arithmetic takes an absent entry for 0. Where that would not leave it
/// absent, the formula has a densify. It throws Unsupported for an operation that has no formula.
class BodyReader {
public:
  /// Gives a load or a gather of a tensor or a number from outside the region.
  using Outside = std::function<Formula(mlir::Value value, std::vector<Formula> coordinates)>;

  /// `loops` has the statement's loop for each of the operation's. `stored` is the type of its
  /// result.
  BodyReader(mlir::Block* body, detail::Loops loops, ElementType stored, Outside outside)
      : body_(body), loops_(std::move(loops)), stored_(stored), outside_(std::move(outside)) {}

  /// Says what an argument of a block stands for. `make` is called at each use.
  void bind(mlir::Value argument, std::function<Formula()> make) {
    bindings_[argument] = std::move(make);
  }

  Formula read(mlir::Value value);

  /// What a region of one of sparse_tensor's operations yields, given its arguments.
  Formula read_region(mlir::Region& region, const std::vector<Formula>& arguments);

  /// An expression of an indexing map, as an i64.
  [[nodiscard]] Formula read_affine(mlir::AffineExpr expression, mlir::Location place,
                                    const std::vector<Formula>& dimensions) const;

private:
  class Tree;

  Formula read_operation(mlir::Operation* op, std::vector<Formula> in);
  Formula read_semiring_operation(mlir::Operation* op, std::vector<Formula> in);
  Formula read_binary(mlir::Operation* op, Formula left, Formula right);

  mlir::Block* body_;
  detail::Loops loops_;
  ElementType stored_;
  Outside outside_;
  llvm::DenseMap<mlir::Value, std::function<Formula()>> bindings_;
  /// How many more nodes the formulas may have.
  int budget_ = 1 << 18;
};

} // namespace spardial::compiler
