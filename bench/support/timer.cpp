#include "support/timer.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double batch_seconds = 0.001;
constexpr double long_call_seconds = 0.01;
constexpr double very_long_call_seconds = 0.2;

/// So many rounds are run unless they take longer than the options' `patience_seconds`.
constexpr std::size_t usual_rounds = 7;

/// A method this much slower than another of its peer runs only the first round.
constexpr double hopeless_ratio = 1.4;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double seconds_per_call(const Contender& contender, std::int64_t calls) {
  const auto start = Clock::now();
  contender.run(calls);
  return seconds_since(start) / static_cast<double>(calls);
}

/// A contender, and the time of one call in each round so far.
struct Lane {
  const Contender* contender;
  std::int64_t batch_calls;
  std::vector<double> seconds;

  void run_round(double warm_up_seconds) {
    if (seconds.front() < long_call_seconds) {
      const auto start = Clock::now();
      do {
        contender->run((batch_calls + 7) / 8);
      } while (seconds_since(start) < warm_up_seconds);
    }
    seconds.push_back(seconds_per_call(*contender, batch_calls));
  }
};

/// Finding the size of a batch is the first round.
Lane first_round(const Contender& contender) {
  for (std::int64_t calls = 1;; calls *= 2) {
    double seconds = seconds_per_call(contender, calls);
    if (seconds < 10 * long_call_seconds) {
      // The better of two, so that one interruption does not pass for a slow call.
      seconds = std::min(seconds, seconds_per_call(contender, calls));
    }
    if (seconds * static_cast<double>(calls) >= batch_seconds / 4) {
      return {&contender, static_cast<std::int64_t>(std::ceil(batch_seconds / seconds)), {seconds}};
    }
  }
}

std::vector<Lane> without_hopeless_methods(const std::vector<Lane>& lanes) {
  std::vector<Lane> kept;
  for (const Lane& lane : lanes) {
    if (std::ranges::none_of(lanes, [&](const Lane& other) {
          return other.contender->name == lane.contender->name &&
                 lane.seconds.front() > hopeless_ratio * other.seconds.front();
        })) {
      kept.push_back(lane);
    }
  }
  return kept;
}

Timing timing_of(const Lane& lane, const Lane& first) {
  std::vector<double> ratios(lane.seconds.size());
  std::ranges::transform(lane.seconds, first.seconds, ratios.begin(), std::divides());
  return {lane.contender->name, lane.contender->method, median(lane.seconds), median(ratios)};
}

} // namespace

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

std::vector<Timing> time_interleaved(const std::vector<Contender>& contenders,
                                     const TimerOptions& options) {
  const auto start = Clock::now();
  std::vector<Lane> lanes(contenders.size());
  std::ranges::transform(contenders, lanes.begin(), first_round);
  lanes = without_hopeless_methods(lanes);

  const auto is_bystander = [&](const Lane& lane) {
    return std::ranges::count(options.bystanders, lane.contender->name) > 0;
  };
  const bool is_slow = std::ranges::any_of(lanes, [&](const Lane& lane) {
    return lane.seconds.front() >= very_long_call_seconds && !is_bystander(lane);
  });
  const std::size_t min_rounds = is_slow ? 2 : 3;
  const auto wants = [&](std::size_t round) {
    const double spent = seconds_since(start);
    return round < min_rounds || spent < options.seconds ||
           (round < usual_rounds && spent < options.patience_seconds);
  };
  for (std::size_t round = 1; wants(round); ++round) {
    for (std::size_t turn = 0; turn < lanes.size(); ++turn) {
      // Every other round runs backwards, so that a drift in speed favours nobody.
      Lane& lane = lanes[round % 2 == 0 ? turn : lanes.size() - 1 - turn];
      if (lane.seconds.front() < very_long_call_seconds || !is_bystander(lane)) {
        lane.run_round(options.warm_up_seconds);
      }
    }
  }

  std::vector<Timing> timings;
  for (const Lane& lane : lanes) {
    const Timing timing = timing_of(lane, lanes.front());
    const auto same_peer = std::ranges::find(timings, timing.name, &Timing::name);
    if (same_peer == timings.end()) {
      timings.push_back(timing);
    } else if (timing.ratio < same_peer->ratio) {
      *same_peer = timing;
    }
  }
  return timings;
}

} // namespace bench
