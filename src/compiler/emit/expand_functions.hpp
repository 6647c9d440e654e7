// Turns exp, log, pow, sin, cos and tanh into arithmetic, which works on vectors where a call of
// libm cannot. It runs on loops, since the sparsifier walks every path through a formula and takes
// no branches in one, and since equal calls have been merged by then.
#pragma once

#include "compiler/emit/emitter.hpp"

namespace mlir {
class Operation;
} // namespace mlir

namespace spardial::compiler {

/// Leaves a device's functions to its own library, and pow, sin and cos to libm on a CPU without
/// FMA.
void expand_functions(Emitter& e, mlir::Operation* root);

} // namespace spardial::compiler
