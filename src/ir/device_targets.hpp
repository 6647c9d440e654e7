// The kinds of device that code is made for. Bundles hold their names, so those never change.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace spardial::detail {

enum class DeviceCode : std::uint8_t {
  cusparse, ///< Code for the host, which calls the library.
  nvptx,
  rocdl,
  opencl,
  vulkan,
};

struct DeviceTarget {
  std::string_view name;
  DeviceCode code;
  /// The least compute capability that runs PTX, as 80 for 8.0.
  int capability = 0;
};

/// The targets of each kind of code, from the least demanding to the most.
inline constexpr auto device_targets = std::to_array<DeviceTarget>({
    {"cusparse", DeviceCode::cusparse},
    {"sm_70", DeviceCode::nvptx, 70},
    {"sm_80", DeviceCode::nvptx, 80},
    {"sm_90", DeviceCode::nvptx, 90},
    {"gfx90a", DeviceCode::rocdl},
    {"opencl", DeviceCode::opencl},
    {"vulkan", DeviceCode::vulkan},
});

/// Null for any other name.
constexpr const DeviceTarget* find_device_target(std::string_view name) {
  const auto* found = std::ranges::find(device_targets, name, &DeviceTarget::name);
  return found == device_targets.end() ? nullptr : found;
}

} // namespace spardial::detail
