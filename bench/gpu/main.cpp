// spardial-bench-gpu: SparDial on a CUDA device beside direct calls of cuSPARSE.
#include "backend/cuda/double/ledger.hpp"
#include "cases.hpp"
#include "support/generators.hpp"
#include "support/reporter.hpp"
#include "support/timer.hpp"

#include <benchmark/benchmark.h>
#include <spardial/cuda_stream.hpp>

#include <cstdio>
#include <cstdlib>

namespace bench {
namespace {

void print_usage() {
  std::puts("usage: spardial-bench-gpu [--small] [--check_only] [Google Benchmark's option]...\n"
            "  --small       only two small generated matrices\n"
            "  --check_only  compares the answers on those, and times nothing\n"
            "The real matrices are those in $SPARDIAL_DATA_DIR/matrices.");
}

std::vector<Input> inputs_for(bool is_small) {
  if (is_small) {
    return {{"stencil7-4", [] { return stencil_7(4); }}, {"rmat-8", [] { return rmat(8); }}};
  }
  std::vector<Input> inputs = large_inputs();
  const char* const moved = std::getenv("SPARDIAL_DATA_DIR");
  const auto folder = std::filesystem::path(moved ? moved : SPARDIAL_DATA_DIR) / "matrices";
  if (std::filesystem::is_directory(folder)) {
    std::ranges::copy(file_inputs(folder), std::back_inserter(inputs));
  } else {
    std::fprintf(stderr, "skipped: %s is absent\n", folder.c_str());
  }
  return inputs;
}

class Session {
public:
  explicit Session(bool only_checks) : only_checks_(only_checks) {
    sd::cuda::set_stream(stream_.get());
  }

  // The one iteration holds all the rounds, which Google Benchmark's own loop cannot interleave.
  void add(const GpuCase& gpu_case, const Input& input) {
    const std::string name = gpu_case.name + '/' + input.name;
    const auto body = [this, name, gpu_case, input](benchmark::State& state) {
      for ([[maybe_unused]] const auto iteration : state) {
        try {
          gpu_case.run(matrix_of(input), peer_, [&](const auto& ours, const Methods& methods) {
            if (!only_checks_) {
              time(ours, methods, gpu_case.target, state);
            }
          });
          sd::cuda::release_memory();
        } catch (const std::exception& error) {
          ++failures_;
          std::fprintf(stderr, "%s: %s\n", name.c_str(), error.what());
          state.SkipWithError(error.what());
          break;
        }
      }
    };
    benchmark::RegisterBenchmark(name.c_str(), body)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  }

  /// A missed target is reported, and is no failure.
  [[nodiscard]] bool conclude(std::size_t cases) const {
    std::fprintf(stderr, "%d of %zu cases failed", failures_, cases);
    if (!only_checks_) {
      std::fprintf(stderr, ", and %d missed their target", misses_);
    }
    std::fputs("\n", stderr);
    return failures_ == 0 && cases > 0;
  }

private:
  const Csr& matrix_of(const Input& input) {
    if (input.name != matrix_name_) {
      matrix_ = input.make();
      matrix_name_ = input.name;
    }
    return matrix_;
  }

  // A batch of calls is queued and then waited for, so the host's share of a call counts too.
  [[nodiscard]] Contender queued(std::string name, const std::function<void()>& call,
                                 std::string method = {}) const {
    const auto run = [&call, stream = stream_.get()](std::int64_t calls) {
      for (; calls > 0; --calls) {
        call();
      }
      NVIDIA_CHECKED(cuStreamSynchronize, stream);
    };
    return {std::move(name), run, std::move(method)};
  }

  void time(const std::function<void()>& ours, const Methods& methods, double target,
            benchmark::State& state) {
    std::vector<Contender> contenders{queued("spardial", ours)};
    for (const Method& method : methods) {
      contenders.push_back(queued("cusparse", method.run, method.name));
    }
    for (const Method& method : methods) {
      if (method.is_deterministic) {
        contenders.push_back(queued("deterministic", method.run, method.name));
      }
    }
    const std::vector<Timing> timings = time_interleaved(contenders, {.seconds = 0.4});
    state.SetIterationTime(timings.front().seconds);
    state.counters["waiting_share"] = 0;
    for (const Timing& timing : std::span(timings).subspan(1)) {
      state.counters[timing.name + "_us"] = timing.seconds * 1e6;
      state.counters[std::string(ratio_prefix) + timing.name] = timing.ratio;
      if (timing.name == "cusparse") {
        misses_ += timing.ratio < target ? 1 : 0;
        state.SetLabel("best: " + timing.method + (timing.ratio < target ? ", target missed" : ""));
      }
    }
  }

  bool only_checks_;
  nvidia::Owned<CUstream> stream_ = nvidia::new_stream();
  CusparsePeer peer_{stream_.get()};
  std::string matrix_name_;
  Csr matrix_;
  int failures_ = 0;
  int misses_ = 0;
};

bool suits(const Input& input, Work work) {
  return (input.suits.empty() || std::ranges::count(input.suits, work) > 0) &&
         (input.is_square || work != Work::squaring);
}

int run(std::vector<std::string_view> options) {
  const bool only_checks = std::erase(options, "--check_only") > 0;
  const bool is_small = std::erase(options, "--small") > 0 || only_checks;
  if (!options.empty()) {
    print_usage();
    return 2;
  }
  nvidia::use_device(0);
  const std::string device = nvidia::device_name();
  benchmark::AddCustomContext("gpu", device);
  std::printf(
      "%s. \"cusparse\" is its fastest algorithm, and \"deterministic\" the fastest of those "
      "that repeat their bits.\nTargets against the first: 0.95x, and 1.5x for attention.\n",
      device.c_str());
  if (nvidia::symbol(cuda_double::ledger_symbol) != nullptr) {
    std::puts("This is the test double, whose times mean nothing.");
  }

  Session session(only_checks);
  for (const Input& input : inputs_for(is_small)) {
    for (const GpuCase& gpu_case : gpu_cases()) {
      if (suits(input, gpu_case.work)) {
        session.add(gpu_case, input);
      }
    }
  }
  RatioReporter reporter;
  return session.conclude(benchmark::RunSpecifiedBenchmarks(&reporter)) ? 0 : 1;
}

} // namespace
} // namespace bench

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv, bench::print_usage);
    return bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "spardial-bench-gpu: %s\n", error.what());
    return 1;
  }
}
