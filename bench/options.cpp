#include "options.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <string_view>

namespace bench {
namespace {

constexpr double quick_seconds = 0.03;
constexpr double full_seconds = 0.1;
constexpr int max_threads = 1024;

/// The options as given, before the modes fill in the rest.
struct Request {
  Options options;
  bool real = false;
  bool quick = false;
  bool full = false;
  std::optional<double> seconds;
  std::optional<std::vector<int>> thread_counts;
};

template <class Number> std::optional<Number> positive_number(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_whole_text = error == std::errc{} && end == text.data() + text.size();
  return is_whole_text && number > 0 && std::isfinite(number) ? std::optional(number)
                                                              : std::nullopt;
}

std::optional<std::vector<int>> thread_list(std::string_view text) {
  std::vector<int> counts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    const auto count = positive_number<int>(text.substr(start, end - start));
    if (!count || *count > max_threads || std::ranges::count(counts, *count) > 0) {
      return std::nullopt;
    }
    counts.push_back(*count);
    start = end + 1;
  }
  return counts;
}

bool take(std::string_view argument, Request& request) {
  Options& options = request.options;
  for (const auto& [name, flag] : {std::pair{"--quick", &request.quick},
                                   {"--full", &request.full},
                                   {"--real", &request.real},
                                   {"--generated", &options.selection.tiny},
                                   {"--large", &options.selection.large},
                                   {"--check_only", &options.check_only},
                                   {"--default_malloc", &options.default_malloc}}) {
    if (argument == name) {
      *flag = true;
      return true;
    }
  }
  const std::string_view value = argument.substr(argument.find('=') + 1);
  if (argument.starts_with("--matrices=")) {
    options.selection.matrices = value;
    return true;
  }
  if (argument.starts_with("--tensors=")) {
    options.selection.tensors = value;
    return true;
  }
  if (argument.starts_with("--seconds=")) {
    request.seconds = positive_number<double>(value);
    return request.seconds.has_value();
  }
  if (argument.starts_with("--threads=")) {
    request.thread_counts = thread_list(value);
    return request.thread_counts.has_value();
  }
  return false;
}

void add_real_inputs(Selection& selection) {
  const std::filesystem::path data = SPARDIAL_DATA_DIR;
  if (!selection.tensors && std::filesystem::exists(data / "tensors")) {
    selection.tensors = data / "tensors";
  }
  if (selection.matrices) {
    return;
  }
  if (std::filesystem::exists(data / "matrices")) {
    selection.matrices = data / "matrices";
  } else {
    std::fprintf(stderr, "%s is absent: using generated matrices\n", (data / "matrices").c_str());
    selection.tiny = true;
  }
}

Options completed(const Request& request) {
  Options options = request.options;
  Selection& selection = options.selection;
  const bool names_inputs =
      request.real || selection.matrices || selection.tensors || selection.tiny || selection.large;
  if (request.real || !names_inputs) {
    add_real_inputs(selection);
  }
  if (request.full) {
    selection.large = selection.large || !names_inputs;
    selection.thread_counts = {1, 2};
    options.seconds = full_seconds;
  } else if (request.quick) {
    options.seconds = quick_seconds;
  }
  selection.thread_counts = request.thread_counts.value_or(selection.thread_counts);
  options.seconds = request.seconds.value_or(options.seconds);
  return options;
}

} // namespace

void print_usage() {
  std::puts("spardial-bench [OPTION]...\n"
            "Modes, whose choices the other options override:\n"
            "  --quick                  --real --threads=1 --seconds=0.03\n"
            "  --full                   --real --large --threads=1,2 --seconds=0.1\n"
            "Inputs, which add up:\n"
            "  --real                   the matrices and tensors of the data folder (the default)\n"
            "  --matrices=FOLDER        its real-valued .mtx and .mtx.gz files\n"
            "  --tensors=FOLDER         its .tns and .tns.gz files, of rank 3 or 4\n"
            "  --generated              generated inputs that fit the cache\n"
            "  --large                  generated inputs beyond the cache\n"
            "Others:\n"
            "  --threads=N[,N]...       run each case on so many threads (default 1)\n"
            "  --seconds=S              the least time for each case (default 0.2)\n"
            "  --check_only             compare the answers, and time nothing\n"
            "  --default_malloc         let malloc give freed memory back, which slows the peers\n"
            "  --benchmark_filter=REGEX pick cases, which are named as in spmv_f64/bcsstk16,\n"
            "                           or spmv_f64_2t/bcsstk16 on two threads\n"
            "  --benchmark_list_tests   name the cases\n"
            "  --benchmark_out=FILE     also write every time and ratio as JSON\n"
            "Google Benchmark's other options apply too.");
}

std::optional<Options> parse_options(std::span<char*> arguments) {
  Request request;
  for (const char* argument : arguments) {
    if (!take(argument, request)) {
      std::fprintf(stderr, "spardial-bench: cannot use %s; see --help\n", argument);
      return std::nullopt;
    }
  }
  return completed(request);
}

} // namespace bench
