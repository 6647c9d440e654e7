#include "backend/device/targets.hpp"

#include "support/settings.hpp"

#include <spardial/detail/tools.hpp>
#include <spardial/error.hpp>

#include <fmt/format.h>

namespace spardial::detail {
namespace {

constexpr std::array<std::pair<std::string_view, DeviceCode>, 5> generated_code{{
    {"cusparse", DeviceCode::nvptx},
    {"nvptx", DeviceCode::nvptx},
    {"rocdl", DeviceCode::rocdl},
    {"spirv", DeviceCode::opencl},
    {"vulkan", DeviceCode::vulkan},
}};

} // namespace

std::vector<std::string> target_names() {
  std::vector<std::string> names{"cpu"};
  for (const auto& [name, code] : generated_code) {
    names.emplace_back(name);
  }
  return names;
}

std::vector<std::string> gpu_names() {
  std::vector<std::string> names;
  for (const DeviceTarget& target : device_targets) {
    if (target.code == DeviceCode::nvptx || target.code == DeviceCode::rocdl) {
      names.emplace_back(target.name);
    }
  }
  return names;
}

std::vector<const DeviceTarget*> generated_targets(std::string_view target,
                                                   const std::vector<std::string>& gpus) {
  const auto* named = std::ranges::find_if(
      generated_code, [&](const auto& known) { return known.first == target; });
  if (named == generated_code.end()) {
    throw DeviceError(fmt::format("the target \"{}\" is unknown", target));
  }
  for (const std::string& gpu : gpus) {
    const DeviceTarget* known = find_device_target(gpu);
    if (gpu != "all" && (known == nullptr || known->code != named->second)) {
      throw DeviceError(fmt::format("{} is no GPU of the target {}", gpu, target));
    }
  }
  std::vector<const DeviceTarget*> targets;
  for (const DeviceTarget& known : device_targets) {
    const auto is_named = [&](const std::string& gpu) { return gpu == "all" || gpu == known.name; };
    if (known.code == named->second && std::ranges::any_of(gpus, is_named)) {
      targets.push_back(&known);
    }
  }
  return targets;
}

std::optional<LibraryCall> library_call_for(std::string_view target, const Statement& statement) {
  return target == "cusparse" && settings().schedules ? find_library_call(statement) : std::nullopt;
}

} // namespace spardial::detail
