// A function of Linalg from another tool, as the compiler reads it: one statement in index notation
// for each of its operations. The statements need not be fit for a kernel.
#pragma once

#include "ir/statement.hpp"

namespace spardial::detail {

/// The extent of a dimension of one of the function's values, or else a fixed number.
struct ImportedExtent {
  /// -1 for a fixed number.
  int value = -1;
  /// The value's dimension, or the fixed number. That is dynamic_extent where nothing is known.
  std::int64_t number = dynamic_extent;
};

struct ImportedArgument {
  TensorType type;
  /// The extents that its type fixes, and dynamic_extent for the others.
  std::vector<std::int64_t> extents;
};

struct ImportedStatement {
  /// Its `arguments` are the numbers of values. No tensor is marked as the result.
  Statement statement;
  /// The shape of the tensor that the operation writes into.
  std::vector<ImportedExtent> extents;
  int line = 0;
};

/// The values are the arguments, and then the result of each statement. The last is returned.
struct ImportedFunction {
  std::vector<ImportedArgument> arguments;
  std::vector<ImportedStatement> statements;
};

} // namespace spardial::detail
