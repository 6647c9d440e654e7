#include "kernels/sample_matrices.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <random>
#include <set>
#include <utility>

namespace test {
namespace {

using Columns = std::set<std::int64_t>;

double coefficient(Coefficients coefficients, std::int64_t row, std::int64_t col) {
  // Zero is left out, since it would hide a lost entry.
  const auto one_of = [](std::int64_t count, std::int64_t a, std::int64_t b) {
    const auto mixed = static_cast<std::uint64_t>((a * 1'000'003) + b) * 0x9E3779B97F4A7C15U;
    const std::int64_t draw = (static_cast<std::int64_t>(mixed >> 33U) % count) - (count / 2);
    return static_cast<double>(draw < 0 ? draw : draw + 1);
  };
  switch (coefficients) {
  case Coefficients::ones:
    return 1;
  case Coefficients::by_diagonal:
    return one_of(600, 1, col - row);
  case Coefficients::few:
    return one_of(6, row, col);
  case Coefficients::symmetric:
    return one_of(600, std::min(row, col), std::max(row, col));
  default:
    return one_of(600, row, col);
  }
}

Sample from_rows(std::string name, std::int64_t rows, std::int64_t cols,
                 const std::function<Columns(std::int64_t)>& columns_of) {
  Sample sample{std::move(name), rows, cols};
  for (std::int64_t row = 0; row < rows; ++row) {
    for (const std::int64_t col : columns_of(row)) {
      sample.entries.push_back({row, col, coefficient(Coefficients::varying, row, col)});
    }
  }
  return sample;
}

/// Row i has `length(i)` distinct random columns.
Sample random_rows(std::string name, std::int64_t rows, std::int64_t cols,
                   const std::function<std::int64_t(std::int64_t)>& length) {
  std::mt19937_64 random(rows);
  return from_rows(std::move(name), rows, cols, [&](std::int64_t row) {
    Columns columns;
    while (std::ssize(columns) < length(row)) {
      columns.insert(static_cast<std::int64_t>(random() % cols));
    }
    return columns;
  });
}

/// Rows that span just under, exactly and just over 2^16 columns, alone and in blocks.
Sample around_16_bits() {
  return from_rows("around 16 bits", 123, 66'000, [](std::int64_t row) {
    const std::int64_t group = row < 72 ? row / 3 : row;
    Columns columns{100, 100 + 65'534 + (row / 24 % 3)};
    for (std::int64_t k = 0; k < (row < 120 ? group % 4 : 200); ++k) {
      columns.insert(101 + ((group + 1) * (k + 1) * 997 % 65'000));
    }
    return columns;
  });
}

Sample band(std::int64_t rows, std::int64_t cols, const Columns& diagonals) {
  return from_rows("band", rows, cols, [&](std::int64_t row) {
    Columns columns;
    for (const std::int64_t diagonal : diagonals) {
      if (row + diagonal >= 0 && row + diagonal < cols) {
        columns.insert(row + diagonal);
      }
    }
    return columns;
  });
}

} // namespace

Sample with_values(Sample sample, Coefficients coefficients) {
  constexpr std::array names{"ones", "by diagonal", "few", "symmetric", "varying"};
  sample.name += std::string(", ") + names[static_cast<std::size_t>(coefficients)];
  for (Sample::Entry& entry : sample.entries) {
    entry.value = coefficient(coefficients, entry.row, entry.col);
  }
  return sample;
}

Sample stencil(int points, int side, Coefficients coefficients) {
  // Fewer lines than a cube's, and as long: it is the length that makes runs of like rows.
  const std::array<std::int64_t, 3> extents{side, points == 5 ? side : (side / 4) + 2,
                                            points == 5 ? 1 : (side / 4) + 1};
  const std::int64_t size = extents[0] * extents[1] * extents[2];
  const auto neighbours = [&](std::int64_t point) {
    Columns columns;
    for (int code = 0; code < 27; ++code) {
      std::int64_t neighbour = point;
      std::int64_t stride = 1;
      int distance = 0;
      bool is_inside = true;
      for (int axis = 0, digits = code; axis < 3; stride *= extents[axis++], digits /= 3) {
        const int step = (digits % 3) - 1;
        const std::int64_t place = (point / stride % extents[axis]) + step;
        is_inside = is_inside && place >= 0 && place < extents[axis];
        neighbour += step * stride;
        distance += std::abs(step);
      }
      if (is_inside && (points == 27 || distance <= 1)) {
        columns.insert(neighbour);
      }
    }
    return columns;
  };
  return with_values(from_rows(std::to_string(points) + "-point stencil", size, size, neighbours),
                     coefficients);
}

Sample long_band(Coefficients coefficients) {
  return with_values(band(181, 181, {-9, -1, 0, 1, 9}), coefficients);
}

Sample block_mesh(int block, int nodes) {
  const std::int64_t size = std::int64_t{block} * nodes;
  return from_rows("blocks of " + std::to_string(block), size, size, [&](std::int64_t row) {
    const std::int64_t node = row / block;
    Columns columns;
    for (std::int64_t col = 0; col < size; ++col) {
      if (col / block == node || coefficient(Coefficients::symmetric, node, col / block) > 220) {
        columns.insert(col);
      }
    }
    return columns;
  });
}

Sample skewed_graph(int nodes) {
  std::mt19937_64 random(nodes);
  return from_rows("skewed graph", nodes, nodes, [&](std::int64_t row) {
    Columns columns;
    const std::int64_t rank = row * 37 % nodes;
    for (std::int64_t left = row % 7 == 3 ? 0 : std::int64_t{2} * nodes / (rank + 1); left > 0;
         --left) {
      const std::uint64_t reach = 1 + (random() % nodes);
      columns.insert(static_cast<std::int64_t>(random() % reach));
    }
    return columns;
  });
}

const std::vector<Sample>& short_samples() {
  static const std::vector<Sample> samples{
      stencil(5, 13, Coefficients::symmetric),
      long_band(Coefficients::symmetric),
      stencil(7, 11, Coefficients::by_diagonal),
      block_mesh(2, 21),
      block_mesh(3, 27),
      with_values(block_mesh(6, 9), Coefficients::few),
      skewed_graph(150),
      with_values(skewed_graph(61), Coefficients::ones),
      random_rows("every length", 41, 67, [](std::int64_t row) { return row; }),
      {"one entry", 1, 1, {{0, 0, 3}}},
      {"no entries", 19, 7},
      {"no rows", 0, 5},
      {"no columns", 5, 0}};
  return samples;
}

const std::vector<Sample>& all_samples() {
  static const std::vector<Sample> samples = [] {
    using enum Coefficients;
    std::vector<Sample> all = short_samples();
    for (const Coefficients coefficients : {ones, by_diagonal, few, symmetric, varying}) {
      all.push_back(stencil(5, 27, coefficients));
      all.push_back(stencil(7, 21, coefficients));
      all.push_back(stencil(27, 12, coefficients));
    }
    const auto three_long = [](std::int64_t row) { return row % 10 == 2 ? 4100 + row : row % 3; };
    const auto few_at_the_end = [](std::int64_t row) { return row > 4990 ? 2 : 0; };
    all.insert(all.end(),
               {stencil(27, 28, symmetric), stencil(7, 28, symmetric),
                with_values(block_mesh(3, 70), symmetric), with_values(block_mesh(2, 70), ones),
                with_values(skewed_graph(900), few), around_16_bits(), band(300, 170, {-131, 0, 2}),
                with_values(band(2500, 2500, {-40, -1, 0, 1, 40}), symmetric),
                band(50, 70'050, {0, 70'000}), random_rows("long rows", 23, 9000, three_long),
                random_rows("mostly empty", 5000, 9, few_at_the_end),
                random_rows("tall", 2200, 3, [](std::int64_t row) { return row * row % 4; }),
                random_rows("dense", 29, 31, [](std::int64_t) { return 31; }),
                random_rows("wide", 90, 140'000, [](std::int64_t row) { return row % 13; })});
    return all;
  }();
  return samples;
}

} // namespace test
