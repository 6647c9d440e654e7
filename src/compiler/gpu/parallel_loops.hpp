// From a kernel's function to the form that is mapped to a launch.
#pragma once

#include "compiler/emit/emitter.hpp"

namespace mlir {
class Operation;
} // namespace mlir

namespace spardial::compiler {

/// Puts the body of a lowered function inside an scf.parallel over blocks and one over their
/// threads. Afterwards every buffer is an argument or a small array, holds plain numbers, and is
/// indexed from its start; tensors of rank 0 are passed by value. The function's signature follows
/// suit.
void map_to_threads(Emitter& e, mlir::Operation* function);

} // namespace spardial::compiler
