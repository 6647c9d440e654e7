// The environment variables, read once, on first use.
#pragma once

#include <string>

namespace spardial::detail {

inline constexpr int most_threads = 1024;

struct Settings {
  int threads = 0;           ///< SPARDIAL_THREADS; 0 for the default.
  bool jit = true;           ///< SPARDIAL_JIT
  bool schedules = true;     ///< SPARDIAL_SCHEDULES
  std::string cpu = "host";  ///< SPARDIAL_CPU
  std::string dump_folder{}; ///< SPARDIAL_DUMP
  std::string log{};         ///< SPARDIAL_LOG
};

/// Throws Error, at every call, if a variable has a value that it cannot take.
const Settings& settings();

} // namespace spardial::detail
