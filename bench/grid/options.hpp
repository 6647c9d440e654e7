// The command line of spardial-bench-grid.
#pragma once

#include "grid/matrices.hpp"

#include <functional>
#include <span>
#include <string>

namespace bench::grid {

struct Options {
  Scope scope = Scope::quick;
  /// Whether to run "operation/format/matrix".
  std::function<bool(const std::string&)> selects = [](const std::string&) { return true; };
  std::string folder;
  std::string json_file{};
  bool help = false;
};

/// Throws std::invalid_argument for a wrong argument.
Options parse_options(std::span<char*> arguments);

void print_usage();

} // namespace bench::grid
