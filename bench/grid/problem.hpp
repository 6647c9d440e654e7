// The operands of a cell as plain arrays, from which each library makes its own.
#pragma once

#include "support/random.hpp"

#include <complex>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

namespace bench::grid {

/// The side of a block in BSR. It divides the extents of every matrix.
inline constexpr int block_size = 2;

/// The columns of X in A * X, and its rows in X * A.
inline constexpr int dense_width = 16;

/// Sorted CSR.
struct PlainMatrix {
  int rows = 0;
  int cols = 0;
  std::vector<int> offsets{0};
  std::vector<int> indices{};
  std::vector<double> values{};

  [[nodiscard]] std::span<const int> columns_of(int row) const {
    return {indices.data() + offsets[row], indices.data() + offsets[row + 1]};
  }

  void add(int col, double value) {
    indices.push_back(col);
    values.push_back(value);
  }

  void end_row() { offsets.push_back(static_cast<int>(indices.size())); }
};

struct Problem {
  PlainMatrix A;
  PlainMatrix B;
};

/// A, and A with its rows shifted by a few.
Problem with_shifted_copy(const PlainMatrix& matrix);

/// The factors of a sparse product: the leading rows of A, and the shifted A, which is transposed
/// unless it is square. The rows are cut off because the square of a graph would take most of a
/// run.
Problem product_factors(const PlainMatrix& matrix);

/// The matrix with a stored zero at each other position of the blocks that it touches.
PlainMatrix with_block_fill(const PlainMatrix& matrix);

/// The matrix with the entries of each row in a random order.
PlainMatrix with_shuffled_rows(PlainMatrix matrix);

/// Calls `add(row, col, value)` for each pair of nodes of each element of a mesh. A row of `mesh`
/// lists the nodes of one element.
template <class Add> void for_each_element_entry(const PlainMatrix& mesh, const Add& add) {
  for (int element = 0; element < mesh.rows; ++element) {
    for (const int row : mesh.columns_of(element)) {
      for (const int col : mesh.columns_of(element)) {
        add(row, col, 1.0 + (0.125 * ((element + row + (2 * col)) % 8)));
      }
    }
  }
}

/// A number in [0.5, 1.5). Sums of such numbers never cancel, so one relative tolerance serves all.
constexpr double positive_value(std::uint64_t key) {
  return 1 + (random_value<double>(7, key) / 2);
}

/// Element (i, j) of every dense operand, before it is converted.
constexpr double dense_value(std::int64_t i, std::int64_t j = 0) {
  return positive_value(static_cast<std::uint64_t>((i << 32U) + j));
}

template <class T> inline constexpr bool is_complex = std::is_same_v<T, std::complex<double>>;

/// A value of a problem as an element of type T. Zero stays zero.
template <class T> T element_from(double value) {
  if constexpr (is_complex<T>) {
    return {value, value / 4};
  } else {
    return static_cast<T>(std::is_integral_v<T> ? 4 * value : value);
  }
}

/// Pruning at this magnitude drops about half of the entries.
template <class T> inline constexpr int prune_tolerance = std::is_integral_v<T> ? 3 : 1;

/// The type to which the cell "cast" converts elements of type T.
template <class T>
using CastOf = std::conditional_t<is_complex<T>, std::complex<float>,
                                  std::conditional_t<std::is_same_v<T, double>, float, double>>;

} // namespace bench::grid
