#include "support/bandwidth.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <vector>

namespace bench {
namespace {

/// 512 MiB, far beyond the last cache.
constexpr std::size_t words = std::size_t{1} << 26U;
constexpr int passes = 4;

/// A core reads faster from several places at once, as an SpMV does.
template <std::size_t streams> double read_seconds(const std::uint64_t* ones, int threads) {
  constexpr std::size_t length = words / streams;
  const auto start = std::chrono::steady_clock::now();
  std::uint64_t sum = 0;
#pragma omp parallel for simd num_threads(threads) reduction(+ : sum)
  for (std::size_t k = 0; k < length; ++k) {
    for (std::size_t stream = 0; stream < streams; ++stream) {
      sum += ones[(stream * length) + k];
    }
  }
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  // Using the sum keeps the compiler from dropping the loop.
  if (sum != words) {
    throw std::runtime_error("the bandwidth loop missed some of its array");
  }
  return spent.count();
}

double measure_bytes_per_second(int threads) {
  const std::vector<std::uint64_t> ones(words, 1);
  std::vector<double> seconds;
  for (int pass = 0; pass < passes; ++pass) {
    seconds.push_back(read_seconds<2>(ones.data(), threads));
    seconds.push_back(read_seconds<4>(ones.data(), threads));
  }
  return static_cast<double>(words * sizeof(std::uint64_t)) / std::ranges::min(seconds);
}

} // namespace

FiguresOfTimings bandwidth_figures(double bytes, int threads) {
  return [bytes, threads](const std::vector<Timing>& timings) {
    static std::map<int, double> measured;
    if (!measured.contains(threads)) {
      measured[threads] = measure_bytes_per_second(threads);
    }
    return Figures{{"bandwidth_gbs", measured[threads] / 1e9},
                   {"bandwidth_share", bytes / timings.front().seconds / measured[threads]}};
  };
}

} // namespace bench
