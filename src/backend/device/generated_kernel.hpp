// A kernel from the direct path: its parameters, its scratch, and the size of its launches.
#pragma once

#include "backend/device/context.hpp"

namespace spardial::detail {

/// Loads or compiles on the first request. The last owner frees the kernel.
std::shared_ptr<const DeviceKernel> generated_kernel(DeviceContext& context,
                                                     const Statement& statement);

} // namespace spardial::detail
