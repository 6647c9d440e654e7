// The measurements that scale.py asks for, each as a line of JSON.
//   read FILE                              reads Matrix Market into CSR
//   grow FILE ENTRIES banded|scattered     reads, converts, optimizes and multiplies a new matrix
#include <spardial/io.hpp>
#include <spardial/spardial.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <functional>
#include <future>
#include <iostream>
#include <numeric>
#include <optional>
#include <random>

namespace {

namespace sd = spardial;
using Csr = sd::CsrMatrix<double>;

std::int64_t status_bytes(const std::string& name) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (std::int64_t kibibytes = 0; word == name && status >> kibibytes) {
      return kibibytes * 1024;
    }
  }
  throw std::runtime_error("/proc/self/status has no " + name);
}

// `answer` sums the result, for scale.py to check. The work gets a new thread, without spare
// blocks.
void measure(const char* step, const Csr& A, const std::function<void()>& work,
             const std::function<double()>& answer, int repeats = 3) {
  std::ofstream("/proc/self/clear_refs") << 5; // Resets the peak.
  const std::int64_t before = status_bytes("VmRSS:");
  const auto fastest = [&] {
    std::chrono::duration<double> least = std::chrono::hours(1);
    for (int repeat = 0; repeat < repeats; ++repeat) {
      const auto start = std::chrono::steady_clock::now();
      work();
      least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
    }
    return least.count();
  };
  const double seconds = std::async(std::launch::async, fastest).get();
  const std::int64_t peak = status_bytes("VmHWM:") - before;
  const std::size_t matrix_bytes =
      A.values().size_bytes() + A.indices().size_bytes() + A.offsets().size_bytes();
  std::cout << nlohmann::json{{"step", step},       {"seconds", seconds},     {"peak", peak},
                              {"entries", A.nnz()}, {"matrix", matrix_bytes}, {"sum", answer()}}
            << '\n';
}

template <class Tensor> double total(const Tensor& tensor) {
  return std::accumulate(tensor.values().begin(), tensor.values().end(), 0.0);
}

Csr timed_read(const std::string& path, int repeats) {
  Csr A;
  const auto read = [&] {
    A = Csr();
    A = sd::read_matrix_market<Csr>(path);
  };
  measure("read", A, read, [&] { return total(A); }, repeats);
  return A;
}

// Ten entries in a row: one from each tenth of its band, or of all columns.
void write_generated(const std::string& path, std::int64_t entries, bool is_banded) {
  const auto size = static_cast<int>(entries / 40 * 4);
  const int tenth = (is_banded ? std::min(size, 10'000) : size) / 10;
  std::vector<int> offsets{0};
  std::vector<int> indices;
  std::vector<double> values;
  std::mt19937 random(size);
  for (int row = 0; row < size; ++row) {
    const int first = std::clamp(row - (5 * tenth), 0, size - (10 * tenth));
    for (int part = 0; part < 10; ++part) {
      indices.push_back(first + (part * tenth) + static_cast<int>(random() % tenth));
      values.push_back(static_cast<double>(random() % 100'000) / 100);
    }
    offsets.push_back(static_cast<int>(indices.size()));
  }
  sd::write_matrix_market(path, sd::csr_view(size, size, offsets, indices, values));
}

template <class Other> void timed_conversion(const char* step, const Csr& A) {
  Other converted;
  const auto convert = [&] {
    converted = Other();
    converted = A;
  };
  measure(step, A, convert, [&] { return total(converted); });
}

void grow(const std::string& path) {
  const Csr A = timed_read(path, 3);
  timed_conversion<sd::CscMatrix<double>>("to CSC", A);
  timed_conversion<sd::CooMatrix<double>>("to COO", A);
  const sd::Vector<double> x(A.cols(), 1.0);
  sd::Vector<double> y(A.rows());
  std::optional<decltype(sd::optimize(A))> F;
  const auto multiplied = [&] { return total(y = *F * x); };
  const auto optimize = [&] {
    F.reset();
    F = sd::optimize(A);
  };
  measure("optimize", A, optimize, multiplied);
  measure("SpMV", A, [&] { y = A * x; }, [&] { return total(y); });
  measure("optimized SpMV", A, [&] { y = *F * x; }, [&] { return total(y); });
}

} // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 2 && words[0] == "read") {
    timed_read(words[1], 1);
  } else if (words.size() == 4 && words[0] == "grow") {
    write_generated(words[1], std::stoll(words[2]), words[3] == "banded");
    grow(words[1]);
  } else {
    std::cerr << "This program is started by scripts/bench scale.\n";
    return 2;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
