// spardial devices: where expressions can run.
#include "subcommands.hpp"
#include "terminal/report.hpp"

#include <spardial/device.hpp>
#include <spardial/error.hpp>

#include <memory>

namespace spardial::cli {
namespace {

void list(bool as_json) {
  Report report;
  for (const auto& [key, device] : {std::pair{"cpu", Device::cpu},
                                    {"cuda", Device::cuda},
                                    {"opencl", Device::opencl},
                                    {"vulkan", Device::vulkan}}) {
    try {
      report.add_text(key, device_name(device));
    } catch (const DeviceError& absence) {
      report.add_text(key, std::string("none: ") + absence.what());
    }
  }
  report.print(as_json);
}

} // namespace

void add_devices(CLI::App& app) {
  const auto json = std::make_shared<bool>();
  CLI::App* command = app.add_subcommand("devices", "List what SPARDIAL_DEVICE can name here");
  command->add_flag("--json", *json, "Print JSON");
  command->callback([json] { list(*json); });
}

} // namespace spardial::cli
