// How one triangle of a matrix follows from the other.
#pragma once

#include "io/text/line_reader.hpp"

#include <spardial/io.hpp>

#include <cstdint>
#include <limits>
#include <type_traits>

namespace spardial::io {

/// Whether T can hold a value's mirror image. Only an integer in a skew-symmetric matrix can fail.
template <class T> bool has_mirror_image(MatrixMarketSymmetry symmetry, T value) {
  if constexpr (std::is_integral_v<T>) {
    return symmetry != MatrixMarketSymmetry::skew_symmetric ||
           (std::is_signed_v<T> ? value != std::numeric_limits<T>::min() : value == T{});
  } else {
    return true;
  }
}

/// The value at (j, i), given that at (i, j). Subtracting from zero keeps a zero positive.
template <class T> T mirror_image(MatrixMarketSymmetry symmetry, T value) {
  if constexpr (detail::is_complex_type<T>) {
    if (symmetry == MatrixMarketSymmetry::hermitian) {
      return {value.real(), 0 - value.imag()};
    }
  }
  return symmetry == MatrixMarketSymmetry::skew_symmetric ? static_cast<T>(T{} - value) : value;
}

/// A skew-symmetric matrix has zeros on its diagonal, and a Hermitian one real numbers.
template <class T> bool may_lie_on_diagonal(MatrixMarketSymmetry symmetry, T value) {
  if constexpr (detail::is_complex_type<T>) {
    if (symmetry == MatrixMarketSymmetry::hermitian) {
      return value.imag() == 0;
    }
  }
  return symmetry != MatrixMarketSymmetry::skew_symmetric || value == T{};
}

[[noreturn]] void fail_on_diagonal(const LineReader& lines, MatrixMarketSymmetry symmetry,
                                   std::int64_t row);
[[noreturn]] void fail_on_mirror_image(const LineReader& lines, std::int64_t row, std::int64_t col);

/// Throws ParseError if an entry contradicts the symmetry, or T cannot hold its mirror image. The
/// position counts from 0.
template <class T>
void check_entry_symmetry(const LineReader& lines, MatrixMarketSymmetry symmetry, std::int64_t row,
                          std::int64_t col, T value) {
  if (row == col && !may_lie_on_diagonal(symmetry, value)) {
    fail_on_diagonal(lines, symmetry, row);
  }
  if (!has_mirror_image(symmetry, value)) {
    fail_on_mirror_image(lines, row, col);
  }
}

/// The first row of a column that a file with this symmetry lists.
inline std::int64_t first_listed_row(MatrixMarketSymmetry symmetry, std::int64_t col) {
  if (symmetry == MatrixMarketSymmetry::general) {
    return 0;
  }
  return symmetry == MatrixMarketSymmetry::skew_symmetric ? col + 1 : col;
}

} // namespace spardial::io
