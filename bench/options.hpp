// The command line of spardial-bench, besides Google Benchmark's own options.
#pragma once

#include "cases.hpp"

#include <optional>
#include <span>

namespace bench {

struct Options {
  Selection selection;
  bool check_only = false;
  bool default_malloc = false;
  double seconds = 0.2;
};

void print_usage();

/// Empty after a wrong argument, which is named on standard error.
std::optional<Options> parse_options(std::span<char*> arguments);

} // namespace bench
