// spardial-bench-grid: every operation in every format beside Eigen, with the worst cells first.
#include "grid/cells.hpp"
#include "grid/options.hpp"
#include "grid/report.hpp"
#include "grid/sides.hpp"
#include "support/machine.hpp"
#include "support/timer.hpp"

#include <spardial/control.hpp>

#include <cstdio>
#include <stdexcept>

namespace bench::grid {
namespace {

// There are thousands of cases, so each gets few rounds.
const TimerOptions brief_timing{.seconds = 0, .patience_seconds = 0.012};

Contender on_threads(std::string name, Side& side, Operation operation, int threads) {
  return {std::move(name), [&side, operation, threads](std::int64_t calls) {
            spardial::set_threads(threads);
            for (; calls > 0; --calls) {
              side.run(operation, nullptr);
            }
          }};
}

class GridRun {
public:
  explicit GridRun(const Options& options) : options_(options) {}

  void run_matrix(const NamedMatrix& input) {
    std::optional<PlainMatrix> matrix;
    for (Suite suite : all_suites()) {
      std::erase_if(suite.cells, [&](const Cell& cell) {
        return (cell.needs_square && !input.is_square) ||
               !options_.selects(case_name(suite, cell, input));
      });
      if (suite.matrices == input.kind && !suite.cells.empty()) {
        if (!matrix) {
          std::fprintf(stderr, "%s\n", input.name.c_str());
          matrix = input.make();
        }
        run_suite(suite, input, *matrix);
      }
    }
  }

  /// Reports the run, and returns the exit status.
  [[nodiscard]] int finish() const {
    if (cases_ == 0) {
      throw std::invalid_argument("the filter matches no case");
    }
    print_tables(results_);
    if (!options_.json_file.empty()) {
      write_json(results_, options_.json_file);
    }
    std::printf("%d of %d cases failed\n", failures_, cases_);
    return failures_ == 0 ? 0 : 1;
  }

private:
  static std::string case_name(const Suite& suite, const Cell& cell, const NamedMatrix& input) {
    return cell.name + "/" + suite.format + "/" + input.name;
  }

  [[nodiscard]] int max_threads() const { return options_.scope == Scope::large ? 2 : 1; }

  void run_suite(const Suite& suite, const NamedMatrix& input, const PlainMatrix& matrix) {
    Problem problem = suite.pose(matrix);
    if (suite.fills_blocks) {
      problem = {with_block_fill(problem.A), with_block_fill(problem.B)};
    }
    const std::unique_ptr<Side> ours = suite.ours(problem);
    const std::unique_ptr<Side> theirs = suite.theirs(problem);
    for (const Cell& cell : suite.cells) {
      ++cases_;
      try {
        check(*ours, *theirs, cell.operation, tolerance_of(suite, cell));
        if (options_.scope != Scope::check) {
          time(*ours, *theirs, cell, {cell.name, suite.format, input.name});
        }
      } catch (const std::exception& error) {
        std::fprintf(stderr, "%s: %s\n", case_name(suite, cell, input).c_str(), error.what());
        ++failures_;
      }
    }
  }

  // The calls of the check also compile the kernels and size the destinations.
  void check(Side& ours, Side& theirs, Operation operation, double tolerance) const {
    Digest expected;
    theirs.run(operation, &expected);
    for (int threads = 1; threads <= max_threads(); ++threads) {
      spardial::set_threads(threads);
      Digest found;
      ours.run(operation, &found);
      found.require_equal(expected, tolerance);
    }
  }

  void time(Side& ours, Side& theirs, const Cell& cell, const Result& blank) {
    std::vector<Contender> contenders;
    for (int threads = 1; threads <= max_threads(); ++threads) {
      contenders.push_back(on_threads(std::to_string(threads), ours, cell.operation, threads));
    }
    if (!cell.peer.empty()) {
      contenders.push_back(on_threads(cell.peer, theirs, cell.operation, 1));
    }
    const std::vector<Timing> timings = time_interleaved(contenders, brief_timing);
    for (int threads = 1; threads <= max_threads(); ++threads) {
      Result& result = results_.emplace_back(blank);
      result.threads = threads;
      result.seconds = timings[threads - 1].seconds;
      if (threads == 1 && !cell.peer.empty()) {
        result.peer = cell.peer;
        result.peer_seconds = timings.back().seconds;
        result.target = cell.target;
      }
    }
  }

  const Options& options_;
  std::vector<Result> results_;
  int cases_ = 0;
  int failures_ = 0;
};

int run_grid(const Options& options) {
  keep_freed_memory();
  keep_eigen_on_one_thread();
  spardial::set_threads(1);
  GridRun run(options);
  for (const NamedMatrix& input : matrices_for(options.scope, options.folder)) {
    run.run_matrix(input);
  }
  return run.finish();
}

} // namespace
} // namespace bench::grid

int main(int argc, char** argv) {
  try {
    const auto options = bench::grid::parse_options({argv + 1, argv + argc});
    if (options.help) {
      bench::grid::print_usage();
      return 0;
    }
    return bench::grid::run_grid(options);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "spardial-bench-grid: %s\n", error.what());
    return 2;
  }
}
