// Splits the body of a Linalg operation with reduction loops into its term and its monoid.
#pragma once

#include "compiler/linalg/body_reader.hpp"
#include "ir/statement.hpp"

#include <mlir/Dialect/Linalg/IR/Linalg.h>

#include <optional>

namespace spardial::compiler {

struct ReductionContext {
  detail::Access result;
  detail::Loops reduced;
  /// The element that the operation starts from. There is none for an empty tensor.
  std::optional<Formula> old;
  /// Is applied to the term.
  std::function<Formula(Formula)> complete;
};

/// The result's new element. Throws Unsupported.
Formula read_reduction(mlir::linalg::LinalgOp op, BodyReader& body,
                       const ReductionContext& context);

/// The one sparse input of a reduction into an empty sparse tensor, if it only says where the sums
/// of the dense ones are wanted. read_reduction() then gives a mask of a dense reduction.
mlir::Value sample_of(mlir::linalg::LinalgOp op);

} // namespace spardial::compiler
