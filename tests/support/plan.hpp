// What explain() and stats() tell about an expression.
#pragma once

#include <spardial/control.hpp>

#include <cstddef>
#include <cstdlib>
#include <sstream>
#include <string>
#include <string_view>

namespace test {

inline bool has_schedules() {
  const char* const setting = std::getenv("SPARDIAL_SCHEDULES");
  return setting == nullptr || std::string_view(setting) != "off";
}

/// How many steps of the expression's plan mention `word`.
template <class Expression>
int count_steps(const Expression& expression, std::string_view word = "") {
  std::istringstream lines(spardial::explain(expression));
  int count = 0;
  for (std::string line; std::getline(lines, line);) {
    count += line.starts_with("// step ") && line.find(word) != std::string::npos ? 1 : 0;
  }
  return count;
}

/// How many kernels `action` had to fetch, from the compiler or elsewhere.
template <class Action> std::size_t count_new_kernels(Action action) {
  const auto fetched = [] {
    const spardial::Stats stats = spardial::stats();
    return stats.compiled + stats.disk_hits + stats.precompiled_hits;
  };
  const std::size_t before = fetched();
  action();
  return fetched() - before;
}

} // namespace test
