// spardial bench: what the common kernels cost on a matrix, before and after optimize.
#include "formats.hpp"
#include "side_files.hpp"
#include "statement.hpp"
#include "subcommands.hpp"
#include "tensor_files.hpp"
#include "terminal/progress_bar.hpp"

#include <spardial/control.hpp>
#include <spardial/optimize.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>

namespace spardial::cli {
namespace {

struct BenchOptions {
  std::string file;
  InputOptions input;
  int width = 64;
  int threads = 0;
  double seconds = 1.5;
  bool json = false;
};

template <class Action> double seconds_of(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Element k, counted row by row, is k % 7 + 1.
AnyTensor dense_operand(detail::ElementType element, const std::vector<std::int64_t>& extents) {
  const int rank = static_cast<int>(extents.size());
  AnyTensor tensor(parse_format("dense", rank, element, detail::ElementType::i32).type, extents);
  detail::with_element_type(element, [&]<class T>(T) {
    for (std::int64_t k = 0; k < tensor.size(); ++k) {
      static_cast<T*>(tensor.storage.head.values)[k] = detail::convert_number<T>((k % 7) + 1);
    }
  });
  return tensor;
}

double norm_of(const AnyTensor& tensor) {
  long double squares = 0;
  for (std::int64_t position = 0; position < tensor.size(); ++position) {
    squares += std::norm(tensor.value(position));
  }
  return static_cast<double>(std::sqrt(squares));
}

struct Inspected {
  Inspected(const AnyTensor& A, int width)
      : seconds(
            seconds_of([&] { packed = detail::pack_matrix(A.type, A.storage.head, {width}); })) {}

  detail::PackedHandle packed;
  double seconds;
};

struct TimedKernel {
  /// Makes the first call, which plans and may compile.
  TimedKernel(std::string kernel_name, double kernel_operations, AnyTensor& result,
              detail::Operation operation, const std::vector<Argument>& operands)
      : name(std::move(kernel_name)), operations(kernel_operations),
        statement(result, operation, operands), first_seconds(seconds_of([&] { statement.run(); })),
        result_norm(norm_of(result)) {}

  /// Doubles the batch of calls until it lasts long enough to count.
  void sample(double min_seconds) {
    statement.run(); // Brings its arrays back into the cache.
    for (;; batch *= 2) {
      const double seconds = seconds_of([&] {
        for (std::int64_t call = 0; call < batch; ++call) {
          statement.run();
        }
      });
      if (seconds >= min_seconds) {
        samples.push_back(seconds / static_cast<double>(batch));
        return;
      }
    }
  }

  [[nodiscard]] Report report() {
    std::ranges::sort(samples);
    const double seconds = samples[samples.size() / 2];
    Report row;
    row.add_text("kernel", name);
    row.add_number("call_us", seconds * 1e6);
    row.add_number("gflops", operations / seconds / 1e9);
    row.add_number("first_call_ms", first_seconds * 1e3);
    row.add_number("result_norm", result_norm);
    return row;
  }

  std::string name;
  double operations;
  Statement statement;
  double first_seconds;
  double result_norm;
  std::int64_t batch = 1;
  std::vector<double> samples;
};

/// In alternation, so that a noisy machine slows all alike.
void time_kernels(std::vector<TimedKernel>& kernels, double budget, ProgressBar& bar) {
  constexpr int min_rounds = 3;
  const double batch_seconds = std::min(budget / 100, 0.005);
  double spent = 0;
  for (int round = 1; round <= min_rounds || spent < budget; ++round) {
    for (TimedKernel& kernel : kernels) {
      spent += seconds_of([&] { kernel.sample(batch_seconds); });
    }
    bar.set(std::min(spent / budget, static_cast<double>(round) / min_rounds));
  }
}

AnyTensor load_csr(const BenchOptions& options) {
  const Inputs inputs = load({&options.file, 1}, options.input, detail::ReadTarget::Levels::list,
                             detail::ElementType::f64);
  const AnyTensor& list = inputs.tensors.front();
  save_node_map(options.input.node_map, inputs.nodes);
  if (list.type.rank != 2) {
    throw ShapeError(
        fmt::format("{} has rank {}, but bench takes a matrix", options.file, list.type.rank));
  }
  if (is_hypersparse(list)) {
    throw LimitError(fmt::format("{} is {} x {} with only {} entries, so the dense operands would "
                                 "dwarf it; remove its empty rows and columns",
                                 options.file, list.extents()[0], list.extents()[1], list.size()));
  }
  return as_csr(list);
}

Report measure(const BenchOptions& options) {
  set_threads(options.threads);
  const AnyTensor A = load_csr(options);
  ProgressBar bar("timing " + options.file);
  const std::int64_t rows = A.extents()[0];
  const std::int64_t cols = A.extents()[1];
  const AnyTensor x = dense_operand(A.type.element, {cols});
  const AnyTensor U = dense_operand(A.type.element, {rows, options.width});
  const AnyTensor V = dense_operand(A.type.element, {cols, options.width});
  AnyTensor y(x.type, std::array{rows});
  AnyTensor C(U.type, U.extents());
  AnyTensor P(A.type, A.extents());
  const Inspected for_vectors(A, 0);
  const Inspected for_matrices(A, options.width);

  const double narrow =
      (detail::is_complex(A.type.element) ? 8 : 2) * static_cast<double>(A.size());
  const double wide = narrow * options.width;
  constexpr detail::Operation product = detail::Operation::product;
  std::vector<TimedKernel> kernels{
      {"spmv", narrow, y, product, {A, x}},
      {"spmv optimized", narrow, y, product, {{A.type, for_vectors.packed->head}, x}},
      {"spmm", wide, C, product, {A, V}},
      {"spmm optimized", wide, C, product, {{A.type, for_matrices.packed->head}, V}},
      {"sddmm", wide, P, detail::Operation::sddmm, {A, U, V}}};
  time_kernels(kernels, options.seconds, bar);

  Report report = summary_of(A);
  report.add_count("width", options.width);
  report.add_count("threads", threads());
  report.add_number("optimize_spmv_ms", for_vectors.seconds * 1e3);
  report.add_number("optimize_spmm_ms", for_matrices.seconds * 1e3);
  std::vector<Report> table(kernels.size());
  std::ranges::transform(kernels, table.begin(), &TimedKernel::report);
  report.add_table("kernels", table);
  return report;
}

} // namespace

void add_bench(CLI::App& app) {
  const auto options = std::make_shared<BenchOptions>();
  CLI::App* command = app.add_subcommand("bench", "Time SpMV, SpMM and SDDMM on a matrix");
  command->add_option("file", options->file, "Any that convert reads")->required();
  command->add_flag("--json", options->json, "Print JSON");
  command->add_option("--width", options->width, "The columns of the dense matrices")
      ->check(CLI::Range(1, 65536))
      ->capture_default_str();
  command
      ->add_option("--threads", options->threads,
                   "The most to use (default: SPARDIAL_THREADS, or all)")
      ->check(CLI::Range(1, 1024));
  command->add_option("--seconds", options->seconds, "How long to time, for all kernels together")
      ->check(CLI::Range(0.001, 3600.0))
      ->capture_default_str();
  add_input_options(*command, options->input);
  command->callback([options] {
    // It passes any check of a range.
    if (std::isnan(options->seconds)) {
      throw CLI::ValidationError("--seconds", "it is not a number");
    }
    measure(*options).print(options->json);
  });
}

} // namespace spardial::cli
