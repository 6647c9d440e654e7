#include "runtime/settings.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

namespace spardial::detail {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string lower_case(std::string text) {
  for (char& c : text) {
    c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return text;
}

bool is_off(const std::string& value) {
  return value == "off" || value == "0" || value == "false" || value == "no";
}

bool is_on(const std::string& value) {
  return value == "on" || value == "1" || value == "true" || value == "yes";
}

bool read_switch(const char* name) {
  const std::string value = lower_case(variable(name));
  if (!value.empty() && !is_on(value) && !is_off(value)) {
    throw Error(fmt::format("{} is \"{}\"; set it to on or off", name, variable(name)));
  }
  return !is_off(value);
}

int read_threads() {
  const std::string value = variable("SPARDIAL_THREADS");
  int count = 0;
  const char* end = value.data() + value.size();
  const auto parsed = std::from_chars(value.data(), end, count);
  if (!value.empty() &&
      (parsed.ec != std::errc{} || parsed.ptr != end || count < 0 || count > most_threads)) {
    throw Error(fmt::format("SPARDIAL_THREADS is \"{}\"; set it to a number from 1 to {}", value,
                            most_threads));
  }
  return count;
}

Settings read_settings() {
  // Running on the CPU instead would be a silent fallback.
  if (const std::string device = lower_case(variable("SPARDIAL_DEVICE"));
      !device.empty() && device != "cpu") {
    throw DeviceError(
        fmt::format("SPARDIAL_DEVICE is \"{}\", but this build runs only on \"cpu\"", device));
  }
  Settings read{read_threads(), read_switch("SPARDIAL_JIT"), read_switch("SPARDIAL_SCHEDULES")};
  if (const std::string cpu = lower_case(variable("SPARDIAL_CPU")); !cpu.empty()) {
    read.cpu = cpu;
  }
  read.dump_folder = variable("SPARDIAL_DUMP");
  const std::string log = variable("SPARDIAL_LOG");
  if (!is_off(lower_case(log))) {
    read.log = is_on(lower_case(log)) || log == "stderr" ? "/dev/stderr" : log;
  }
  return read;
}

} // namespace

const Settings& settings() {
  // Never destroyed, since a host's static destructors may still call the library.
  static const Settings* const read = new Settings(read_settings());
  return *read;
}

} // namespace spardial::detail
