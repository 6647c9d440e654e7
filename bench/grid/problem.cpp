#include "grid/problem.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace bench::grid {
namespace {

// Whole blocks move, so the shifted matrix has as much fill as the first.
constexpr int row_shift = 3 * block_size;

// A product may have this many terms, or three for each entry if that is more.
constexpr std::int64_t min_product_terms = 500'000;

void append_row(const PlainMatrix& from, int row, PlainMatrix& to) {
  for (int entry = from.offsets[row]; entry < from.offsets[row + 1]; ++entry) {
    to.add(from.indices[entry], from.values[entry]);
  }
  to.end_row();
}

PlainMatrix shifted(const PlainMatrix& matrix) {
  PlainMatrix result{matrix.rows, matrix.cols};
  for (int row = 0; row < matrix.rows; ++row) {
    append_row(matrix, (row + row_shift) % matrix.rows, result);
  }
  return result;
}

PlainMatrix transposed(const PlainMatrix& matrix) {
  PlainMatrix result{matrix.cols, matrix.rows, std::vector<int>(matrix.cols + 1), matrix.indices,
                     matrix.values};
  for (const int col : matrix.indices) {
    ++result.offsets[col + 1];
  }
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  std::vector<int> next = result.offsets;
  for (int row = 0; row < matrix.rows; ++row) {
    for (int entry = matrix.offsets[row]; entry < matrix.offsets[row + 1]; ++entry) {
      const int position = next[matrix.indices[entry]]++;
      result.indices[position] = row;
      result.values[position] = matrix.values[entry];
    }
  }
  return result;
}

} // namespace

Problem with_shifted_copy(const PlainMatrix& matrix) { return {matrix, shifted(matrix)}; }

Problem product_factors(const PlainMatrix& matrix) {
  Problem factors{{0, matrix.cols}, shifted(matrix)};
  auto& [A, B] = factors;
  if (matrix.rows != matrix.cols) {
    B = transposed(B);
  }
  std::int64_t terms_left = std::max<std::int64_t>(min_product_terms, 3 * std::ssize(B.values));
  for (; A.rows < matrix.rows && (terms_left > 0 || A.rows % block_size != 0); ++A.rows) {
    append_row(matrix, A.rows, A);
    for (const int col : matrix.columns_of(A.rows)) {
      terms_left -= std::ssize(B.columns_of(col));
    }
  }
  return factors;
}

PlainMatrix with_block_fill(const PlainMatrix& matrix) {
  PlainMatrix filled{matrix.rows, matrix.cols};
  std::vector<int> blocks;
  for (int first = 0; first < matrix.rows; first += block_size) {
    blocks.clear();
    for (int entry = matrix.offsets[first]; entry < matrix.offsets[first + block_size]; ++entry) {
      blocks.push_back(matrix.indices[entry] / block_size);
    }
    std::ranges::sort(blocks);
    blocks.erase(std::unique(blocks.begin(), blocks.end()), blocks.end());
    for (int row = first; row < first + block_size; ++row) {
      int entry = matrix.offsets[row];
      for (const int block : blocks) {
        for (int col = block * block_size; col < (block + 1) * block_size; ++col) {
          const bool is_stored = entry < matrix.offsets[row + 1] && matrix.indices[entry] == col;
          filled.add(col, is_stored ? matrix.values[entry++] : 0);
        }
      }
      filled.end_row();
    }
  }
  return filled;
}

PlainMatrix with_shuffled_rows(PlainMatrix matrix) {
  for (int row = 0; row < matrix.rows; ++row) {
    const int first = matrix.offsets[row];
    for (int entry = first + 1; entry < matrix.offsets[row + 1]; ++entry) {
      const int other = first + random_below(entry - first + 1, 3, entry);
      std::swap(matrix.indices[entry], matrix.indices[other]);
      std::swap(matrix.values[entry], matrix.values[other]);
    }
  }
  return matrix;
}

} // namespace bench::grid
