// spardial-demo [file.mtx]: runs SpMV, SpMM and SDDMM on a matrix, checks them against Eigen, and
// prints what they cost. The expressions themselves are in bench/support/problems.hpp.
#include "peers/eigen_peers.hpp"
#include "support/contest.hpp"
#include "support/generators.hpp"
#include "support/inputs.hpp"
#include "support/machine.hpp"
#include "support/problems.hpp"

#include <cinttypes>
#include <cstdio>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace {

constexpr int width = 64;
constexpr double seconds_per_row = 0.3;
/// Outlasts the spinning of OpenMP's idle workers, which would slow Eigen's turn.
constexpr double threaded_warm_up_seconds = 0.01;

template <class Problem> bench::Contender eigen_on(Problem& problem) {
  if constexpr (requires { problem.arrays(); }) {
    return bench::eigen_product(problem.arrays(), 1);
  } else {
    return bench::eigen_sddmm(problem);
  }
}

template <class Problem>
void print_row(const char* kernel, const std::shared_ptr<Problem>& problem, int threads) {
  sd::set_threads(threads);
  const bench::Contest contest =
      bench::contest_of(problem, {bench::spardial_on(*problem), eigen_on(*problem)});
  const double compile_seconds_before = sd::stats().compile_seconds;
  try {
    contest.check_answers(); // This makes the first call, which compiles the kernel.
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(std::string(kernel) + ": " + error.what());
  }
  const double compile_seconds = sd::stats().compile_seconds - compile_seconds_before;

  bench::TimerOptions options{.seconds = seconds_per_row};
  if (threads > 1) {
    options.warm_up_seconds = threaded_warm_up_seconds;
  }
  const auto timings = bench::time_interleaved(contest.contenders, options);
  std::printf("%-16s %7d %7.0f ms %10.2f us %10.2f us %7.2fx\n", kernel, threads,
              compile_seconds * 1e3, timings[0].seconds * 1e6, timings[1].seconds * 1e6,
              timings[1].ratio);
  std::fflush(stdout);
}

template <class Problem>
void print_rows(const char* kernel, const std::shared_ptr<Problem>& problem, int all_threads) {
  print_row(kernel, problem, 1);
  if (all_threads > 1) {
    print_row(kernel, problem, all_threads);
  }
}

void run(const bench::Input& input) {
  const bench::Csr A = input.make();
  const int threads = sd::threads();
  std::printf("%s: %" PRId64 " x %" PRId64 ", %" PRId64 " entries, on %s\n\n", input.name.c_str(),
              A.rows(), A.cols(), A.nnz(), bench::cpu_name().c_str());
  std::printf("%-16s %7s %10s %13s %13s %8s\n", "kernel", "threads", "compile", "SparDial", "Eigen",
              "speed-up");
  print_rows("SpMV f64", std::make_shared<bench::Spmv<double>>(A), threads);
  print_rows("SpMM f32, K=64", std::make_shared<bench::Spmm<float>>(A, width), threads);
  print_rows("SDDMM f32, K=64", std::make_shared<bench::Sddmm<float>>(A, width), threads);
  std::puts("\nEvery result agrees with Eigen's. Eigen runs on one thread.");
}

} // namespace

int main(int argc, char** argv) {
  const std::string_view argument = argc > 1 ? argv[1] : "";
  if (argc > 2 || argument.starts_with('-')) {
    const bool asked = argc == 2 && (argument == "--help" || argument == "-h");
    std::fputs("usage: spardial-demo [file.mtx]\n", asked ? stdout : stderr);
    return asked ? 0 : 2;
  }
  try {
    run(argc > 1 ? bench::file_input(argument)
                 : bench::Input{"stencil-27", [] { return bench::stencil_27(22); }});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "spardial-demo: %s\n", error.what());
    return 1;
  }
}
