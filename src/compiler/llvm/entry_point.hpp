// Gives a kernel's functions the runtime's calling convention, KernelEntry.
#pragma once

#include "compiler/llvm/compilation.hpp"

#include <span>

namespace llvm {
class Module;
} // namespace llvm

namespace spardial::compiler {

/// Adds the function `name`, which calls the functions in order on one range of rows, with
/// parameters from the descriptors. Returns the names of those that will hold the sparsifier's
/// loops.
std::vector<std::string> add_entry_point(llvm::Module& module,
                                         std::span<const LoweredFunction> functions,
                                         const std::string& name);

} // namespace spardial::compiler
