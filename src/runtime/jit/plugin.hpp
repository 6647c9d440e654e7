// The compiler, which is opened beside this library when it is first needed.
#pragma once

#include "runtime/program/kernel_image.hpp"

namespace spardial::detail {

/// Throws CompileError if the compiler is off, cannot be opened, or reports a fault.
CompileResult run_compiler(CompileRequest request);

} // namespace spardial::detail
