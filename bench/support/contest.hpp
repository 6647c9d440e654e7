// Contenders for one problem, and the check that they compute the same thing.
#pragma once

#include "support/dense_answers.hpp"
#include "support/timer.hpp"

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace bench {

using Figures = std::map<std::string, double>;
using FiguresOfTimings = std::function<Figures(const std::vector<Timing>&)>;

struct Contest {
  /// SparDial comes first.
  std::vector<Contender> contenders;
  /// Runs each contender. Throws std::runtime_error unless their answers agree, up to rounding.
  std::function<void()> check_answers;
  /// What to report beside the times and ratios.
  FiguresOfTimings figures{};
};

/// A contest that keeps its problem alive. The contenders all write to the problem's `answer()`.
template <class Problem>
Contest contest_of(const std::shared_ptr<Problem>& problem,
                   const std::vector<Contender>& contenders) {
  return {contenders, [problem, contenders] { compare_dense(problem->answer(), contenders); }};
}

template <class Problem> Contender spardial_on(Problem& problem) {
  return contender("spardial", [&problem] { problem.with_spardial(); });
}

template <class T> void append(std::vector<T>& items, const std::vector<T>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

} // namespace bench
