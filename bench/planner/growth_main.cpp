// spardial-bench-growth: what an expression costs to compile, and how its time and memory grow.
// A larger problem also leaves the cache, so a peer's growth stands beside SparDial's.
#include "planner/growth_cases.hpp"
#include "support/live_bytes.hpp"
#include "support/machine.hpp"
#include "support/timer.hpp"

#include <spardial/spardial.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <future>
#include <optional>
#include <span>
#include <string_view>
#include <system_error>

namespace sd = spardial;

namespace bench {
namespace {

struct Options {
  int small = 100'000;
  int large = 1'000'000;
  int rounds = 3;
  std::vector<GrowthCase> cases = growth_cases();
  bool with_peers = true;
  bool check_only = false;
  bool help = false;
};

void print_usage() {
  std::puts("spardial-bench-growth [OPTION]...\n"
            "  --small=N     rows of the small operands (default 100000, at least 10)\n"
            "  --large=N     rows of the large ones (default 1000000)\n"
            "  --rounds=N    calls at each size, whose median is shown (default 3)\n"
            "  --only=NAME   one of a_at, at_a, csr_csc, sum_12, masked, dcsr_vector,\n"
            "                csf_vector, row_sums and optimize\n"
            "  --no_peers    time SparDial alone\n"
            "  --check_only  compare the answers at the small size, and time nothing");
}

bool read_number(std::string_view text, int least, int& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() && number >= least;
}

/// Empty after a wrong argument, which is named on standard error.
std::optional<Options> parse_options(std::span<char*> arguments) {
  Options options;
  for (const std::string argument : arguments) {
    const std::string value = argument.substr(argument.find('=') + 1);
    bool understood = true;
    if (argument.starts_with("--small=")) {
      understood = read_number(value, entries_per_row, options.small);
    } else if (argument.starts_with("--large=")) {
      understood = read_number(value, entries_per_row, options.large);
    } else if (argument.starts_with("--rounds=")) {
      understood = read_number(value, 1, options.rounds);
    } else if (argument.starts_with("--only=")) {
      std::erase_if(options.cases, [&](const GrowthCase& each) { return each.name != value; });
      understood = !options.cases.empty();
    } else if (argument == "--no_peers") {
      options.with_peers = false;
    } else if (argument == "--check_only") {
      options.check_only = true;
    } else if (argument == "--help") {
      options.help = true;
    } else {
      understood = false;
    }
    if (!understood) {
      std::fprintf(stderr, "spardial-bench-growth: cannot use %s; see --help\n", argument.c_str());
      return std::nullopt;
    }
  }
  return options;
}

/// Of the calls of one contender at one size.
struct Costs {
  std::vector<double> milliseconds;
  double peak_megabytes = 0;

  /// On a fresh thread: SparDial pools freed blocks per thread, which would hide their bytes, and
  /// would spare only the small size its page faults.
  void measure(const std::function<void()>& call) {
    std::async(std::launch::async, [&] {
      using Clock = std::chrono::steady_clock;
      const auto start = Clock::now();
      const auto bytes = static_cast<double>(peak_extra_bytes(call));
      const std::chrono::duration<double, std::milli> elapsed = Clock::now() - start;
      milliseconds.push_back(elapsed.count());
      peak_megabytes = std::max(peak_megabytes, bytes / 1e6);
    }).get();
  }
};

/// Compiles a kernel that no case uses, so that none is charged for loading the compiler.
void load_compiler() {
  sd::Vector<float> x(1);
  x = sd::tanh(x);
}

void print_first_call(const GrowthProblem& problem) {
  load_compiler();
  const sd::Stats before = sd::stats();
  problem.with_spardial();
  const sd::Stats after = sd::stats();
  std::printf("  first call: %.3f s of compiling; kernels: %zu compiled, %zu from disk, "
              "%zu precompiled\n",
              after.compile_seconds - before.compile_seconds, after.compiled - before.compiled,
              after.disk_hits - before.disk_hits, after.precompiled_hits - before.precompiled_hits);
}

void print_growth(const std::string& label, const char* unit, double small, double large) {
  std::printf("  %-16s %10.2f %s %10.2f %s %8.2fx\n", label.c_str(), small, unit, large, unit,
              large / small);
}

void run_case(const GrowthCase& growth_case, const Options& options) {
  sd::set_threads(1);
  std::printf("%s: %s\n", growth_case.name.c_str(), growth_case.expression.c_str());
  const GrowthProblem small = growth_case.prepare(options.small);
  if (options.check_only) {
    small.check_answer();
    return;
  }
  print_first_call(small);
  small.check_answer();

  const GrowthProblem large = growth_case.prepare(options.large);
  const std::array problems{&small, &large};
  std::array<Costs, 2> ours;
  std::array<Costs, 2> theirs;
  for (int round = 0; round < options.rounds; ++round) {
    for (std::size_t size = 0; size < problems.size(); ++size) {
      ours[size].measure(problems[size]->with_spardial);
    }
    for (std::size_t size = 0; options.with_peers && size < problems.size(); ++size) {
      theirs[size].measure(problems[size]->with_peer);
    }
  }
  print_growth("spardial memory", "MB", ours[0].peak_megabytes, ours[1].peak_megabytes);
  print_growth("spardial time", "ms", median(ours[0].milliseconds), median(ours[1].milliseconds));
  if (options.with_peers) {
    print_growth(growth_case.peer + " time", "ms", median(theirs[0].milliseconds),
                 median(theirs[1].milliseconds));
  }
}

/// Expressions share kernels, so each gets a process that has compiled none.
bool passes_in_child(const GrowthCase& growth_case, const Options& options) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    int status = 0;
    try {
      run_case(growth_case, options);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s: %s\n", growth_case.name.c_str(), error.what());
      status = 1;
    }
    std::exit(status);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot run a child process");
  }
  if (WIFSIGNALED(status)) {
    std::fprintf(stderr, "%s: ended by signal %d\n", growth_case.name.c_str(), WTERMSIG(status));
  }
  return status == 0;
}

int run_cases(const Options& options) {
  if (!options.check_only) {
    std::printf("%s, one thread. Operands with n rows of %d entries.\n"
                "Columns: n = %d, n = %d, and the growth, which is %.2fx if linear.\n"
                "Memory is the peak beyond the operands, and includes the result.\n\n",
                cpu_name().c_str(), entries_per_row, options.small, options.large,
                static_cast<double>(options.large) / options.small);
  }
  int failures = 0;
  for (const GrowthCase& growth_case : options.cases) {
    failures += passes_in_child(growth_case, options) ? 0 : 1;
  }
  if (options.check_only) {
    std::fprintf(stderr, "%d of %zu cases failed\n", failures, options.cases.size());
  }
  return failures == 0 ? 0 : 1;
}

} // namespace
} // namespace bench

int main(int argc, char** argv) {
  try {
    const auto options = bench::parse_options({argv + 1, argv + argc});
    if (options && options->help) {
      bench::print_usage();
      return 0;
    }
    return options ? bench::run_cases(*options) : 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "spardial-bench-growth: %s\n", error.what());
    return 1;
  }
}
