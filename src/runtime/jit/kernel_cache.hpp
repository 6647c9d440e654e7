// The kernels of this process, by program.
#pragma once

#include "runtime/jit/loader.hpp"

namespace spardial::detail {

/// Compiles on the first request. Threads that want the same kernel wait for one compilation;
/// those that want another do not. A failure is not remembered. Kernels are never freed.
const Kernel& kernel_for(const Program& program);

} // namespace spardial::detail
