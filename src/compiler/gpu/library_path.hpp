// A program as code for the host that calls cuSPARSE, through the runtime.
#pragma once

#include "compiler/driver/compilation.hpp"

namespace spardial::compiler {

/// The program must suit cuSPARSE.
void compile_for_cusparse(Compilation& compilation);

} // namespace spardial::compiler
