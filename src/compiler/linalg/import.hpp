// Reads a function of Linalg from another tool, for the planner.
#pragma once

#include "ir/imported_function.hpp"

#include <mlir/IR/BuiltinOps.h>

namespace spardial::compiler {

/// The module has one function, with one result. Throws Unsupported.
detail::ImportedFunction import_function(mlir::ModuleOp module);

/// The line of the source that a location lies in, or 0.
int line_of(mlir::Location location);

} // namespace spardial::compiler
