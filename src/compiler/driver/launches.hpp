// Reads the calling convention off a function whose statements have all become launches.
#pragma once

#include "compiler/llvm/compilation.hpp"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace spardial::compiler {

/// The schedule of each statement, between plus signs. What is still Linalg counts as "general".
std::string schedules_in(mlir::func::FuncOp kernel);

/// Says in the result whether a kernel is scalar or serial, once the schedules have run.
void describe_loops(Compilation& compilation, const detail::Program& program);

/// The functions that it launches, in order and without their signatures. It is then erased.
std::vector<LoweredFunction> take_launches(mlir::func::FuncOp kernel);

/// Moves the signatures out of the IR, and records the kernel's scratch and sharing in its image.
void take_signatures(Compilation& compilation, std::vector<LoweredFunction>& functions);

} // namespace spardial::compiler
