// The matrices to time, read or generated, and dense operands for them.
#pragma once

#include <spardial/spardial.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace sd = spardial;

namespace bench {

struct Input {
  std::string name;
  sd::CsrMatrix<double> matrix;

  [[nodiscard]] bool is_square() const { return matrix.rows() == matrix.cols(); }
};

/// Reads a real-valued Matrix Market file. A pattern file gets seeded random values.
Input read_input(const std::filesystem::path& file);

/// The folder's Matrix Market files, by name, without the complex ones.
std::vector<Input> read_inputs(const std::filesystem::path& folder);

/// The 27-point stencil on a cube, with random values.
Input generated_stencil();

/// That stencil, one with short rows, and a graph with a few very long ones.
std::vector<Input> generated_inputs();

/// Numbers in [-1, 1), the same on every platform.
void fill_random(std::span<float> values, unsigned seed);
void fill_random(std::span<double> values, unsigned seed);

/// The row of each entry.
std::vector<std::int64_t> row_indices(const sd::CsrMatrix<double>& matrix);

/// The matrix in another precision or order, made without compiling a kernel.
template <class T, class F> sd::Tensor<T, F> stored_as(const sd::CsrMatrix<double>& matrix) {
  auto stored = sd::Tensor<T, F>::from_coo(matrix.rows(), matrix.cols(), row_indices(matrix),
                                           matrix.indices(), matrix.values());
  if constexpr (std::is_same_v<T, float>) {
    // Smaller values make subnormal products, which would time the processor's slow path instead.
    for (float& value : stored.values()) {
      value = std::abs(value) < 1e-30F ? 0 : value;
    }
  }
  return stored;
}

} // namespace bench
