// The list of benchmarks.
#pragma once

#include "contest.hpp"
#include "inputs.hpp"

#include <functional>
#include <string>
#include <vector>

namespace bench {

struct Case {
  /// kernel/matrix
  std::string name;
  /// Operands are made only when their case runs: all of them together would take gigabytes.
  std::function<Contest()> prepare;
};

/// These borrow the inputs.
std::vector<Case> kernel_cases(const std::vector<Input>& inputs);
std::vector<Case> sparse_result_cases(const std::vector<Input>& inputs);
std::vector<Case> fusion_cases(const std::vector<Input>& inputs);
std::vector<Case> thread_cases(const std::vector<Input>& inputs);

/// Vectors and dense matrices of fixed sizes.
std::vector<Case> dense_cases();

/// A warm call on a 4 x 4 matrix: the cost of the call itself.
std::vector<Case> call_cases();

} // namespace bench
