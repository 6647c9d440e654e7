// Operands made from an input.
#pragma once

#include "support/assembly.hpp"
#include "support/random.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace bench {

/// The matrix in another precision or format.
template <class T, class F = sd::Csr<>> sd::Tensor<T, F> stored_as(const Csr& matrix) {
  std::vector<T> values(matrix.values().size());
  std::ranges::transform(matrix.values(), values.begin(), [](double value) {
    // Smaller floats make subnormal products, which would time the processor's slow path.
    return std::is_same_v<T, float> && std::abs(value) < 1e-30 ? 0 : static_cast<T>(value);
  });
  return copy_of<T>(sd::csr_view(matrix.rows(), matrix.cols(), matrix.offsets(), matrix.indices(),
                                 values, sd::unchecked));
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
