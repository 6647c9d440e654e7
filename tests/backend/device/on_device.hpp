// The device under test, which TEST_DEVICE names.
#pragma once

#include "support/catch.hpp"
#include "support/reference.hpp"

#include <spardial/device.hpp>

#include <cstdlib>
#include <string_view>

namespace test {

inline sd::Device device() {
  const char* named = std::getenv("TEST_DEVICE");
  const std::string_view name = named == nullptr ? "opencl" : named;
  return name == "cuda" ? sd::Device::cuda
                        : (name == "vulkan" ? sd::Device::vulkan : sd::Device::opencl);
}

template <class Expression> auto on_device(const Expression& expression) {
  return sd::eval_on(device(), expression);
}

template <class Expression> bool is_scheduled(const Expression& expression, const char* schedule) {
  const std::string plan = sd::explain_on(sd::Device::opencl, expression);
  return plan.find(std::string("schedule: ") + schedule) != std::string::npos &&
         plan.find("step 2") == std::string::npos;
}

} // namespace test
