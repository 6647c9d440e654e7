// Contenders for one problem, and the check that they compute the same thing.
#pragma once

#include "timer.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace bench {

struct Contest {
  /// SparDial comes first.
  std::vector<Contender> contenders;
  /// Throws std::runtime_error unless each contender's answer is the first one's, up to rounding.
  std::function<void(const std::vector<Contender>&)> check;
  double warm_up_seconds = TimerOptions{}.warm_up_seconds;

  void check_answers() const { check(contenders); }

  [[nodiscard]] std::vector<Timing> time(double seconds) const {
    return time_interleaved(contenders, {seconds, warm_up_seconds});
  }
};

template <class Problem>
void compare_answers(Problem& problem, const std::vector<Contender>& contenders) {
  using T = typename decltype(problem.result())::value_type;
  using Limits = std::numeric_limits<T>;
  const auto answer_of = [&](const Contender& contender) {
    // They share one result, and none may pass on what another left there.
    std::ranges::fill(problem.result(), Limits::quiet_NaN());
    contender.run(1);
    return problem.result();
  };

  const auto first = answer_of(contenders.front());
  const std::vector<T> ours(first.begin(), first.end());
  for (std::size_t peer = 1; peer < contenders.size(); ++peer) {
    const auto theirs = answer_of(contenders[peer]);
    for (std::size_t position = 0; position < ours.size(); ++position) {
      const auto [count, absolute_sum] = problem.terms(position);
      // In any order, a sum of n products errs by at most n/2 epsilons of its absolute terms.
      const double tolerance = (count + 2) * ((Limits::epsilon() * absolute_sum) + Limits::min());
      const bool agrees = std::abs(ours[position] - theirs[position]) <= tolerance;
      // Where the terms may overflow, the order of the sum decides what comes out.
      if (!agrees && absolute_sum < Limits::max()) {
        std::ostringstream message;
        message.precision(Limits::max_digits10);
        message << "value " << position << " of the result is " << ours[position] << " by "
                << contenders.front().name << " but " << theirs[position] << " by "
                << contenders[peer].name;
        throw std::runtime_error(message.str());
      }
    }
  }
}

/// A contest that keeps its problem alive. A problem has `result()` and `terms(position)`.
template <class Problem>
Contest contest_of(const std::shared_ptr<Problem>& problem, std::vector<Contender> contenders) {
  return {std::move(contenders),
          [problem](const std::vector<Contender>& all) { compare_answers(*problem, all); }};
}

template <class Problem> Contender spardial_on(int threads, Problem& problem, std::string name) {
  return on_threads(threads, contender(std::move(name), [&problem] { problem.with_spardial(); }));
}

/// SparDial on so many threads against Eigen on one.
template <class Problem>
Contest against_eigen(const std::shared_ptr<Problem>& problem, int threads = 1) {
  Contest contest =
      contest_of(problem, {spardial_on(threads, *problem, "spardial"),
                           contender("eigen", [&shared = *problem] { shared.with_eigen(); })});
  if (threads > 1) {
    contest.warm_up_seconds = threaded_warm_up_seconds;
  }
  return contest;
}

/// SparDial on two threads against itself on one.
template <class Problem> Contest against_one_thread(const std::shared_ptr<Problem>& problem) {
  Contest contest = contest_of(
      problem, {spardial_on(2, *problem, "spardial"), spardial_on(1, *problem, "one_thread")});
  contest.warm_up_seconds = threaded_warm_up_seconds;
  return contest;
}

} // namespace bench
