// Reads an operation of Linalg with sparse encodings as index notation. This is the analysis that
// the schedules match on, whichever tool wrote the IR.
#pragma once

#include "ir/statement.hpp"

#include <mlir/IR/Operation.h>

namespace spardial::compiler {

struct LinalgStatement {
  /// Its loops are the operation's, and no tensor is marked as the result. Neither `extents`,
  /// `output` nor `splittable` is decided yet.
  detail::Statement statement;
  /// The value of each tensor. The first is the one that the operation writes into, before any
  /// fill.
  llvm::SmallVector<mlir::Value> operands;
  mlir::Operation* root = nullptr;
};

/// Whether an operation computes a tensor that no other operation's statement includes.
bool is_statement(mlir::Operation* op);

/// The statement includes the fills that the operation reads, and a reduction that only it reads
/// where both fit one kernel. Throws Unsupported.
LinalgStatement read_statement(mlir::Operation* op);

/// The argument or the empty tensor whose memory a tensor would have if all operations were in
/// place.
mlir::Value buffer_of(mlir::Value tensor);

/// The attributes of that argument or empty tensor. They may be null.
mlir::DictionaryAttr attributes_of(mlir::Value tensor);

/// A value as it was before any casts of its shape.
mlir::Value without_casts(mlir::Value value);

/// A statement that copies a value, or the number that fills it. Throws Unsupported.
LinalgStatement read_copy(mlir::Value value);

} // namespace spardial::compiler
