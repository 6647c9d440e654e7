// A program as code for a CPU.
#pragma once

#include "compiler/driver/compilation.hpp"

namespace spardial::compiler {

void compile_for_cpu(Compilation& compilation);

/// The stages after loops. `passes` are in the order in which they run.
void generate_host_code(Compilation& compilation, const std::vector<Signature>& passes,
                        bool is_scheduled);

} // namespace spardial::compiler
