// The check that contenders which write to one array leave the same values there.
#pragma once

#include "support/timer.hpp"

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace bench {

/// What bounds the rounding of one element of a result. Dense operands are at most 1 in size.
struct Terms {
  double count = 0;
  double absolute_sum = 0;
};

template <class T> struct DenseAnswer {
  /// Asked anew after each call, which may move the result.
  std::function<std::span<T>()> values;
  /// Of each run of `run_length` values. By default there is no room for rounding.
  std::function<Terms(std::size_t run)> terms = [](std::size_t /*run*/) { return Terms{}; };
  std::size_t run_length = 1;
};

/// Runs each contender once. Throws std::runtime_error unless its answer is the first one's, up to
/// rounding.
template <class T>
void compare_dense(const DenseAnswer<T>& answer, const std::vector<Contender>& contenders);

} // namespace bench
