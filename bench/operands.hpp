// Operands made from an input, without compiling a kernel.
#pragma once

#include "inputs.hpp"
#include "random.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace bench {

/// The row of each entry.
inline std::vector<std::int32_t> row_indices(const Csr& matrix) {
  std::vector<std::int32_t> rows(matrix.values().size());
  const std::int32_t* offsets = matrix.offsets().data();
  for (std::int32_t row = 0; row < matrix.rows(); ++row) {
    std::fill(rows.begin() + offsets[row], rows.begin() + offsets[row + 1], row);
  }
  return rows;
}

/// The matrix in another precision or format.
template <class T, class F = sd::Csr<>> sd::Tensor<T, F> stored_as(const Csr& matrix) {
  if constexpr (std::is_same_v<sd::Tensor<T, F>, Csr>) {
    return matrix;
  } else {
    auto stored = sd::Tensor<T, F>::from_coo(matrix.rows(), matrix.cols(), row_indices(matrix),
                                             matrix.indices(), matrix.values());
    if constexpr (std::is_same_v<T, float>) {
      // Smaller values make subnormal products, which would time the processor's slow path.
      for (float& value : stored.values()) {
        value = std::abs(value) < 1e-30F ? 0 : value;
      }
    }
    return stored;
  }
}

/// A vector ignores `cols`. Like every tensor, it is aligned to 64 bytes.
template <class T, class F = sd::RowMajor>
sd::Tensor<T, F> zero_dense(std::int64_t rows, int cols) {
  if constexpr (F::rank == 1) {
    return sd::Tensor<T, F>(rows);
  } else {
    return sd::Tensor<T, F>(rows, cols);
  }
}

/// Numbers in [-1, 1).
template <class T, class F = sd::RowMajor>
sd::Tensor<T, F> random_dense(std::int64_t rows, int cols, unsigned seed) {
  auto dense = zero_dense<T, F>(rows, cols);
  fill_random(dense.values(), seed);
  return dense;
}

} // namespace bench
