// The drivers, each of which is opened on first use.
#pragma once

#include "backend/device/context.hpp"

#include <spardial/detail/device_kind.hpp>

namespace spardial::detail {

/// Throws DeviceError, which says what is missing. The device is not the CPU.
std::shared_ptr<DeviceQueue> queue_of(Device device);

/// Of the best device that can run the kernels. They throw likewise.
std::shared_ptr<DeviceQueue> open_opencl();
std::shared_ptr<DeviceQueue> open_vulkan();

/// Throws DeviceError in a child of the process that first called this. No driver survives a fork.
void refuse_after_fork();

} // namespace spardial::detail
