// The kernels that are compiled into the library, so that using them never loads the compiler.
#pragma once

namespace spardial::kernels {

/// Runs each once. The build records what this uses.
void use_common_kernels();

} // namespace spardial::kernels
