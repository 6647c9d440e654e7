// spardial-bench: SparDial beside its peers, under Google Benchmark.
#include "cases.hpp"
#include "machine.hpp"
#include "reporter.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <optional>
#include <span>
#include <stdexcept>

namespace bench {
namespace {

struct Options {
  std::optional<std::filesystem::path> matrices;
  bool generated = false;
  bool check_only = false;
  double seconds = 0.2;
};

void print_usage() {
  std::puts("spardial-bench [OPTION]...\n"
            "  --matrices=FOLDER        time its real-valued .mtx and .mtx.gz files\n"
            "  --generated              time generated matrices\n"
            "  --seconds=S              for each case (default 0.2)\n"
            "  --check_only             compare the answers, and time nothing\n"
            "  --benchmark_filter=REGEX pick cases, which are named as in spmv_f64/bcsstk16\n"
            "  --benchmark_list_tests   name the cases\n"
            "  --benchmark_out=FILE     also write every time and ratio as JSON\n"
            "Google Benchmark's other options apply too.");
}

/// Empty after a wrong argument, which is named on standard error.
std::optional<Options> parse_options(std::span<char*> arguments) {
  Options options;
  for (const std::string argument : arguments) {
    const std::string value = argument.substr(argument.find('=') + 1);
    bool understood = true;
    if (argument.starts_with("--matrices=")) {
      options.matrices = value;
    } else if (argument.starts_with("--seconds=")) {
      char* end = nullptr;
      options.seconds = std::strtod(value.c_str(), &end);
      understood = *end == '\0' && options.seconds > 0 && std::isfinite(options.seconds);
    } else if (argument == "--generated") {
      options.generated = true;
    } else if (argument == "--check_only") {
      options.check_only = true;
    } else {
      understood = false;
    }
    if (!understood) {
      std::fprintf(stderr, "spardial-bench: cannot use %s; see --help\n", argument.c_str());
      return std::nullopt;
    }
  }
  return options;
}

std::vector<Input> inputs_for(const Options& options) {
  if (options.generated) {
    return generated_inputs();
  }
  const auto folder = options.matrices.value_or(SPARDIAL_DATA_DIR "/matrices");
  if (!options.matrices && !std::filesystem::exists(folder)) {
    std::fprintf(stderr, "%s is absent: using generated matrices\n", folder.c_str());
    return generated_inputs();
  }
  std::vector<Input> inputs = read_inputs(folder);
  if (inputs.empty()) {
    throw std::runtime_error(folder.string() + " holds no real-valued Matrix Market file");
  }
  return inputs;
}

void report_timings(const Contest& contest, double seconds, benchmark::State& state) {
  const std::vector<Timing> timings = contest.time(seconds);
  state.SetIterationTime(timings.front().seconds);
  for (std::size_t k = 0; k < timings.size(); ++k) {
    const std::string& name = contest.contenders[k].name;
    state.counters[name + "_us"] = timings[k].seconds * 1e6;
    if (k > 0) {
      state.counters[std::string(ratio_prefix) + name] = timings[k].ratio;
    }
  }
}

/// The one iteration holds all the rounds, which Google Benchmark's own loop cannot interleave.
void register_case(const Case& benchmark_case, const Options& options, int& failures) {
  const auto run = [benchmark_case, &options, &failures](benchmark::State& state) {
    for ([[maybe_unused]] const auto iteration : state) {
      try {
        const Contest contest = benchmark_case.prepare();
        contest.check_answers();
        if (!options.check_only) {
          report_timings(contest, options.seconds, state);
        }
      } catch (const std::exception& error) {
        ++failures;
        std::fprintf(stderr, "%s: %s\n", benchmark_case.name.c_str(), error.what());
        state.SkipWithError(error.what());
        break;
      }
    }
  };
  benchmark::RegisterBenchmark(benchmark_case.name.c_str(), run)
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

int run_cases(const Options& options, bool in_ratio_format) {
  const std::vector<Input> inputs = inputs_for(options);
  int failures = 0;
  for (const auto& cases : {kernel_cases(inputs), sparse_result_cases(inputs), fusion_cases(inputs),
                            dense_cases(), thread_cases(inputs), call_cases()}) {
    for (const Case& benchmark_case : cases) {
      register_case(benchmark_case, options, failures);
    }
  }
  benchmark::AddCustomContext("cpu", cpu_name());
  RatioReporter reporter;
  const std::size_t count = in_ratio_format ? benchmark::RunSpecifiedBenchmarks(&reporter)
                                            : benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  if (options.check_only) {
    std::fprintf(stderr, "%d of %zu cases failed\n", failures, count);
  }
  return failures == 0 && count > 0 ? 0 : 1;
}

} // namespace
} // namespace bench

int main(int argc, char** argv) {
  try {
    const bool has_format = std::any_of(argv, argv + argc, [](std::string_view argument) {
      return argument.starts_with("--benchmark_format=");
    });
    benchmark::Initialize(&argc, argv, bench::print_usage);
    const auto options = bench::parse_options({argv + 1, argv + argc});
    return options ? bench::run_cases(*options, !has_format) : 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "spardial-bench: %s\n", error.what());
    return 1;
  }
}
