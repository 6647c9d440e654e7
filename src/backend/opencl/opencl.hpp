// The OpenCL driver.
#pragma once

#include "backend/device/context.hpp"

namespace spardial::detail {

/// The queue of the best device that can run the kernels. Throws DeviceError, which says what is
/// missing, if there is none.
std::shared_ptr<DeviceQueue> open_opencl();

} // namespace spardial::detail
