// Gives a kernel's function the runtime's calling convention, KernelEntry.
#pragma once

#include "ir/parameters.hpp"
#include "ir/program.hpp"

namespace llvm {
class Module;
} // namespace llvm

namespace spardial::compiler {

/// Adds the function `name`, which reads the parameters from the descriptors, and into which the
/// kernel's function is to be inlined.
void add_entry_point(llvm::Module& module, const detail::Program& program,
                     const detail::Signature& signature, const std::string& name);

} // namespace spardial::compiler
