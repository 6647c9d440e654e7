// The drivers, each of which is opened on first use.
#pragma once

#include "backend/device/context.hpp"

#include <spardial/detail/device_kind.hpp>

namespace spardial::detail {

/// Throws DeviceError, which says what is missing. The device is not the CPU.
std::shared_ptr<DeviceQueue> queue_of(Device device);

} // namespace spardial::detail
