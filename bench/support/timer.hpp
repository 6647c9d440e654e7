// Times rivals in alternation, so that a noisy machine slows them alike.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace bench {

/// One way to compute a result.
struct Contender {
  /// Contenders of one name are methods of one peer, whose fastest counts.
  std::string name;
  /// Computes it so many times. The loop is inside, so that a call of nanoseconds can be timed.
  std::function<void(std::int64_t)> run;
  std::string method{};
};

template <class Call>
Contender contender(std::string name, const Call& call, std::string method = {}) {
  return {std::move(name),
          [call](std::int64_t calls) {
            for (; calls > 0; --calls) {
              call();
              // Keeps the compiler from merging calls, or hoisting their loads.
              std::atomic_signal_fence(std::memory_order_seq_cst);
            }
          },
          std::move(method)};
}

struct TimerOptions {
  /// For all contenders together. Slow ones take longer, since there is a least number of rounds.
  double seconds = 0.2;
  /// Untimed calls before each batch: at least one, which brings its arrays into the cache. A call
  /// that is long enough to dwarf that gets none.
  double warm_up_seconds = 0.00025;
  /// Contenders that no target refers to. One whose call is very long runs only the first round.
  std::vector<std::string> bystanders{};
  /// After this long, only the least number of rounds is run, unless `seconds` asks for more.
  double patience_seconds = 0.3;
};

/// Of at least one sample.
double median(std::vector<double> samples);

struct Timing {
  std::string name;
  std::string method;
  /// Of one call: the median over the rounds.
  double seconds = 0;
  /// This contender's time over the first one's: the median of the rounds' ratios.
  double ratio = 1;
};

/// Runs rounds, each with a batch of about a millisecond for every contender, and gives a
/// timing for each name. Each must have run before, so that nothing is left to compile.
std::vector<Timing> time_interleaved(const std::vector<Contender>& contenders,
                                     const TimerOptions& options);

} // namespace bench
