// Applies the schedules to Linalg, each as a rewrite pattern.
#pragma once

#include "compiler/emit/target.hpp"

#include <mlir/IR/BuiltinOps.h>

namespace spardial::compiler {

/// Replaces each statement that one of the target's schedules matches by a launch of its loops. Any
/// other operation stays as it is.
void apply_schedules(mlir::ModuleOp module, const Target& target, bool only_required);

} // namespace spardial::compiler
