#include "backend/cuda/cuda_driver.hpp"

#include <fmt/format.h>

#include <memory>

namespace spardial::detail {
namespace {

void check_with(const CudaDriver& driver, int status, std::string_view action,
                std::string_view details) {
  if (status != 0) {
    const char* name = nullptr;
    driver.error_name(status, &name);
    throw DeviceError(fmt::format("CUDA: {} failed: {} ({}){}", action,
                                  name == nullptr ? "an unknown error" : name, status, details));
  }
}

} // namespace

const CudaDriver& cuda_driver() {
  // Never destroyed, since a host's static destructors may still free tensors.
  static const CudaDriver* const opened = [] {
    auto made = std::make_unique<const CudaDriver>();
    const int status = made->init(0);
    if (status == CudaDriver::no_device) {
      throw DeviceError("CUDA: there is no device");
    }
    check_with(*made, status, "starting the driver", "");
    return made.release();
  }();
  return *opened;
}

void check_cuda(int status, std::string_view action, std::string_view details) {
  check_with(cuda_driver(), status, action, details);
}

} // namespace spardial::detail
