// From loops on buffers to linked code for the host.
#pragma once

#include "compiler/llvm/compilation.hpp"

namespace spardial::compiler {

/// The stages after loops. The functions are in the order in which they run.
void generate_host_code(Compilation& compilation, const std::vector<LoweredFunction>& functions);

} // namespace spardial::compiler
