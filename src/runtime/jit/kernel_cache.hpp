// The kernels of this process, by program.
#pragma once

#include "runtime/jit/loader.hpp"

#include <memory>

namespace spardial::detail {

/// Loads or compiles on the first request. Threads that want the same kernel wait for one of them;
/// those that want another do not. A failure is not remembered. The last owner frees the kernel.
std::shared_ptr<const Kernel> kernel_for(const Program& program);

} // namespace spardial::detail
