// A function of Linalg from another tool, as the compiler reads it: one statement in index notation
// for each of its operations. The statements need not be fit for a kernel.
#pragma once

#include "ir/statement.hpp"

namespace spardial::detail {

/// An extent: that of a dimension of one of the function's values, or else a number.
struct ImportedExtent {
  /// The value, or -1 for a fixed number. A value of rank 0 is an argument that holds the extent.
  int value = -1;
  /// The value's dimension, or the fixed number. That is dynamic_extent where nothing is known.
  std::int64_t number = dynamic_extent;
  /// What is added to the extent that the value gives.
  std::int64_t offset = 0;
};

struct ImportedArgument {
  TensorType type;
  /// The extents that its type fixes, and dynamic_extent for the others.
  std::vector<std::int64_t> extents;
  int line = 0;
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
