#include "inputs.hpp"

#include <spardial/io.hpp>

#include <algorithm>
#include <random>
#include <stdexcept>
#include <utility>

namespace bench {
namespace {

constexpr unsigned matrix_seed = 1;

/// In [0, 1). The standard's distributions differ between libraries; its engines do not.
double uniform(std::mt19937& random) { return static_cast<double>(random() >> 8) / (1 << 24); }

template <class T> void fill_uniform(std::span<T> values, unsigned seed) {
  std::mt19937 random(seed);
  std::ranges::generate(values, [&] { return static_cast<T>((2 * uniform(random)) - 1); });
}

/// The positions of a square matrix's entries.
struct Pattern {
  int size = 0;
  std::vector<int> rows{};
  std::vector<int> cols{};

  void add(int row, int col) {
    rows.push_back(row);
    cols.push_back(col);
  }
};

Input with_random_values(std::string name, const Pattern& pattern) {
  std::vector<double> values(pattern.rows.size());
  fill_random(values, matrix_seed);
  return {std::move(name), sd::CsrMatrix<double>::from_coo(pattern.size, pattern.size, pattern.rows,
                                                           pattern.cols, values)};
}

/// Links each point of a cube to itself and its neighbours: the 6 across a face, or all 26.
Pattern stencil(int side, bool with_diagonals) {
  const auto inside = [&](int coordinate) { return 0 <= coordinate && coordinate < side; };
  Pattern pattern{side * side * side};
  for (int point = 0; point < pattern.size; ++point) {
    for (int step = 0; step < 27; ++step) {
      const int dx = (step % 3) - 1;
      const int dy = (step / 3 % 3) - 1;
      const int dz = (step / 9) - 1;
      if ((with_diagonals || std::abs(dx) + std::abs(dy) + std::abs(dz) <= 1) &&
          inside((point % side) + dx) && inside((point / side % side) + dy) &&
          inside((point / side / side) + dz)) {
        pattern.add(point, point + dx + (side * (dy + (side * dz))));
      }
    }
  }
  return pattern;
}

/// An undirected graph whose degrees follow a power law.
Pattern skewed_graph(int nodes, int edges, unsigned seed) {
  std::mt19937 random(seed);
  Pattern pattern{nodes};
  for (int edge = 0; edge < edges; ++edge) {
    const auto hub = static_cast<int>(nodes * std::pow(uniform(random), 3));
    const auto other = static_cast<int>(nodes * uniform(random));
    pattern.add(hub, other);
    pattern.add(other, hub);
  }
  return pattern;
}

std::filesystem::path without_gz(const std::filesystem::path& file) {
  return file.extension() == ".gz" ? file.stem() : file.filename();
}

} // namespace

void fill_random(std::span<float> values, unsigned seed) { fill_uniform(values, seed); }
void fill_random(std::span<double> values, unsigned seed) { fill_uniform(values, seed); }

std::vector<std::int64_t> row_indices(const sd::CsrMatrix<double>& matrix) {
  std::vector<std::int64_t> rows;
  for (std::int64_t row = 0; row < matrix.rows(); ++row) {
    rows.resize(static_cast<std::size_t>(matrix.offsets()[static_cast<std::size_t>(row) + 1]), row);
  }
  return rows;
}

Input read_input(const std::filesystem::path& file) {
  const sd::MatrixMarketField field = sd::read_matrix_market_header(file).field;
  if (field == sd::MatrixMarketField::complex) {
    throw std::runtime_error(file.string() + " is complex; this comparison takes real matrices");
  }
  Input input{without_gz(file).stem().string(),
              sd::read_matrix_market<sd::CsrMatrix<double>>(file)};
  if (field == sd::MatrixMarketField::pattern) {
    fill_random(input.matrix.values(), matrix_seed);
  }
  return input;
}

std::vector<Input> read_inputs(const std::filesystem::path& folder) {
  std::vector<Input> inputs;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::filesystem::path& file = entry.path();
    if (without_gz(file).extension() == ".mtx" &&
        sd::read_matrix_market_header(file).field != sd::MatrixMarketField::complex) {
      inputs.push_back(read_input(file));
    }
  }
  std::ranges::sort(inputs, {}, &Input::name);
  return inputs;
}

Input generated_stencil() { return with_random_values("stencil-27", stencil(22, true)); }

std::vector<Input> generated_inputs() {
  return {generated_stencil(), with_random_values("stencil-7", stencil(22, false)),
          with_random_values("power-law", skewed_graph(10'000, 50'000, 2))};
}

} // namespace bench
