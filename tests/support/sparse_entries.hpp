// Sparse matrices too large for a grid, and their entries as a map.
#pragma once

#include "mapped_array.hpp"

#include <spardial/spardial.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <random>
#include <utility>
#include <vector>

namespace test {

using Entries = std::map<std::pair<std::int64_t, std::int64_t>, double>;

/// Row i has up to `i % longest` small whole numbers, among the `span` columns from a random one.
template <class Matrix>
Matrix banded(std::int64_t rows, std::int64_t cols, int longest, std::int64_t span, unsigned seed) {
  std::mt19937_64 random(seed);
  const auto below = [&](std::int64_t bound) {
    return static_cast<std::int64_t>(random() % bound);
  };
  std::vector<std::int64_t> is;
  std::vector<std::int64_t> js;
  std::vector<double> values;
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t first = below(cols - span + 1);
    for (int entry = 0; entry < row % longest; ++entry) {
      is.push_back(row);
      js.push_back(first + below(span));
      values.push_back(static_cast<double>(below(7) - 3));
    }
  }
  return Matrix::from_coo(rows, cols, is, js, values);
}

template <class Matrix, class Visit>
void for_row(const Matrix& matrix, std::int64_t row, Visit visit) {
  for (auto entry = matrix.offsets()[row]; entry < matrix.offsets()[row + 1]; ++entry) {
    visit(static_cast<std::int64_t>(matrix.indices()[entry]), matrix.values()[entry]);
  }
}

template <class Matrix> Entries entries_in(const Matrix& matrix) {
  Entries entries;
  for (std::int64_t i = 0; i < matrix.rows(); ++i) {
    for_row(matrix, i, [&](std::int64_t k, double value) { entries[{i, k}] = value; });
  }
  return entries;
}

/// In order, too.
template <class Matrix> bool stores(const Matrix& matrix, const Entries& expected) {
  std::vector<Entries::value_type> stored;
  for (std::int64_t i = 0; i < matrix.rows(); ++i) {
    for_row(matrix, i,
            [&](std::int64_t k, double value) { stored.emplace_back(std::pair(i, k), value); });
  }
  return std::ranges::equal(stored, expected);
}

/// A view of a copy of a matrix, in arrays that nothing can read beyond.
class Fenced {
public:
  explicit Fenced(const sd::CsrMatrix<double>& matrix)
      : cols_(matrix.cols()), offsets_(matrix.offsets()), indices_(matrix.indices()),
        values_(matrix.values()) {}

  [[nodiscard]] auto view() const {
    return sd::csr_view(
        std::ssize(offsets_) - 1, cols_, std::span(offsets_.data(), offsets_.size()),
        std::span(indices_.data(), indices_.size()), std::span(values_.data(), values_.size()));
  }

private:
  std::int64_t cols_;
  MappedArray<std::int32_t> offsets_;
  MappedArray<std::int32_t> indices_;
  MappedArray<double> values_;
};

} // namespace test
