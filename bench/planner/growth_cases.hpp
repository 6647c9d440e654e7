// Expressions whose time and memory must grow in proportion to their operands.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace bench {

inline constexpr int entries_per_row = 10;

/// An expression on operands of one size. Each call builds a result and frees it.
struct GrowthProblem {
  std::function<void()> with_spardial;
  std::function<void()> with_peer;
  /// Throws std::runtime_error unless the two agree in pattern and, up to rounding, in value.
  std::function<void()> check_answer;
};

struct GrowthCase {
  std::string name;
  std::string expression;
  std::string peer;
  /// Makes operands with n rows that have entries, without compiling a kernel.
  GrowthProblem (*prepare)(int n);
};

std::vector<GrowthCase> hypersparse_cases();

/// Those too.
std::vector<GrowthCase> growth_cases();

} // namespace bench
