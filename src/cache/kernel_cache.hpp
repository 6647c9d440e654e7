// The kernels of this process, by program.
#pragma once

#include "cache/bundle.hpp"
#include "cache/loader.hpp"
#include "ir/device_targets.hpp"

#include <memory>

namespace spardial::detail {

/// Loads or compiles on the first request. Threads that want the same kernel wait for one of them;
/// those that want another do not. A failure is not remembered. The last owner frees the kernel.
std::shared_ptr<const Kernel> kernel_for(const Program& program);

/// Returns stored code, or else the compiler's, for the first of a device's targets. The others
/// serve only from bundles, where there is no compiler. What cannot be compiled is a DeviceError.
Code code_for(const Program& program, std::span<const DeviceTarget* const> targets);

/// Returns code for any kind of CPU or device, from the disk cache or else from the compiler.
Code compile_or_reuse(const Program& program, std::string_view kind);

} // namespace spardial::detail
