#include "timer.hpp"

#include <spardial/control.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double batch_seconds = 0.001;
constexpr std::size_t least_rounds = 7;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double seconds_per_call(const Contender& contender, std::int64_t calls) {
  const auto start = Clock::now();
  contender.run(calls);
  return seconds_since(start) / static_cast<double>(calls);
}

std::int64_t calls_per_batch(const Contender& contender) {
  contender.run(1); // This one may compile a kernel.
  for (std::int64_t calls = 1;; calls *= 2) {
    // The better of two, so that one interruption does not pass for a slow call.
    const double first = seconds_per_call(contender, calls);
    const double seconds = std::min(first, seconds_per_call(contender, calls));
    if (seconds * static_cast<double>(calls) >= batch_seconds / 4) {
      return static_cast<std::int64_t>(std::ceil(batch_seconds / seconds));
    }
  }
}

void warm_up(const Contender& contender, std::int64_t batch_calls, double seconds) {
  const auto start = Clock::now();
  do {
    contender.run((batch_calls + 7) / 8);
  } while (seconds_since(start) < seconds);
}

} // namespace

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

Contender on_threads(int threads, Contender contender) {
  return {std::move(contender.name), [threads, run = std::move(contender.run)](std::int64_t calls) {
            spardial::set_threads(threads);
            run(calls);
          }};
}

std::vector<Timing> time_interleaved(const std::vector<Contender>& contenders,
                                     const TimerOptions& options) {
  const std::size_t count = contenders.size();
  std::vector<std::int64_t> calls(count);
  std::ranges::transform(contenders, calls.begin(), calls_per_batch);

  std::vector<std::vector<double>> seconds(count);
  std::vector<std::vector<double>> ratios(count);
  const auto start = Clock::now();
  for (std::size_t round = 0; round < least_rounds || seconds_since(start) < options.seconds;
       ++round) {
    for (std::size_t turn = 0; turn < count; ++turn) {
      // Every other round runs backwards, so that a drift in speed favours nobody.
      const std::size_t k = round % 2 == 0 ? turn : count - 1 - turn;
      warm_up(contenders[k], calls[k], options.warm_up_seconds);
      seconds[k].push_back(seconds_per_call(contenders[k], calls[k]));
    }
    for (std::size_t k = 0; k < count; ++k) {
      ratios[k].push_back(seconds[k].back() / seconds[0].back());
    }
  }

  std::vector<Timing> timings(count);
  for (std::size_t k = 0; k < count; ++k) {
    timings[k] = {median(seconds[k]), median(ratios[k])};
  }
  return timings;
}

} // namespace bench
