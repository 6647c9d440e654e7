// From a kernel's function to the form that is mapped to a launch.
#pragma once

#include "compiler/driver/compilation.hpp"

namespace spardial::compiler {

/// What the body of a function does.
enum class Work : bool {
  /// A schedule's: it shares out the work itself, by the number of its thread.
  of_a_thread,
  /// The sparsifier's: a range of rows, or all of a program that is not splittable.
  of_a_range,
};

/// Puts the body inside an scf.parallel over blocks and one over their threads. Afterwards every
/// buffer is an argument or a small array, holds plain numbers, and is indexed from its start;
/// tensors of rank 0 are passed by value. Gives the parameter that each argument stands for.
std::vector<Parameter> make_parallel(Compilation& compilation, const Signature& signature,
                                     std::int64_t block, Work work);

} // namespace spardial::compiler
