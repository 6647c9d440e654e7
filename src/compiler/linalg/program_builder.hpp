// The one place where a Program becomes IR. Nothing after it sees the Program.
#pragma once

#include "ir/program.hpp"

#include <mlir/IR/BuiltinOps.h>

namespace spardial::compiler {

/// Adds a function of Linalg with sparse encodings, which returns the result of each statement.
void build_linalg(mlir::ModuleOp module, const detail::Program& program);

} // namespace spardial::compiler
