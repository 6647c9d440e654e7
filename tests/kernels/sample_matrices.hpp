// A small matrix of each structure that optimize() looks for, as a plain list of entries.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace test {

struct Sample {
  struct Entry {
    std::int64_t row;
    std::int64_t col;
    /// Whole, and so small that every sum is exact in a float.
    double value;
  };

  std::string name;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  /// Sorted by row and column, with no repeats.
  std::vector<Entry> entries{};
};

enum class Coefficients : std::uint8_t { ones, by_diagonal, few, symmetric, varying };

/// The pattern of `sample` with other values.
Sample with_values(Sample sample, Coefficients coefficients);

/// Of 5 points on a square, or 7 or 27 on a box of that length.
Sample stencil(int points, int side, Coefficients coefficients);

/// Five diagonals, long enough that storing only half of symmetric ones pays.
Sample long_band(Coefficients coefficients);

/// Dense blocks on an irregular graph.
Sample block_mesh(int block, int nodes);

/// A few long rows and busy columns, and many short or empty rows.
Sample skewed_graph(int nodes);

const std::vector<Sample>& all_samples();

/// Fewer, for wide dense operands and for the rarer types.
const std::vector<Sample>& short_samples();

} // namespace test
