// The general path: MLIR's sparsifier, for the Linalg that no schedule takes.
#pragma once

#include "compiler/emit/target.hpp"

#include <mlir/IR/BuiltinOps.h>

namespace spardial::compiler {

/// Replaces each statement that is left by a launch of the sparsifier's loops. Throws Unsupported.
void sparsify(mlir::ModuleOp module, const Target& target);

} // namespace spardial::compiler
