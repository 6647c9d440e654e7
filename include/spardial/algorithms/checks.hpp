// What the algorithms require of their arguments.
#pragma once

#include <spardial/spardial.hpp>

#include <cmath>
#include <complex>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

namespace spardial::detail {

template <class E>
concept SparseMatrix = SparseOperand<E> && rank_of<E> == 2;

template <class E>
concept DenseColumn = DenseOperand<E> && rank_of<E> == 1 && !is_on_device<std::remove_cvref_t<E>>;

template <class T>
concept Field = std::floating_point<T> || is_complex_type<T>;

inline constexpr std::int64_t no_limit = std::numeric_limits<std::int64_t>::max();

/// Returns the number of rows.
template <class E> std::int64_t require_square(const char* operation, const E& A) {
  if (A.rows() != A.cols()) {
    throw ShapeError(std::string(operation) + ": the matrix is " + std::to_string(A.rows()) +
                     " x " + std::to_string(A.cols()) + ", but must be square");
  }
  return A.rows();
}

inline void require_length(const char* operation, const char* name, std::int64_t length,
                           std::int64_t rows) {
  if (length != rows) {
    throw ShapeError(std::string(operation) + ": " + name + " has " + std::to_string(length) +
                     " elements, but the matrix has " + std::to_string(rows) + " rows");
  }
}

template <class T> bool is_finite(T number) {
  return std::isfinite(std::real(number)) && std::isfinite(std::imag(number));
}

template <class T> bool all_finite(const Vector<T>& x) {
  return is_finite(sum(map([](auto value) { return value * 0; }, x)));
}

/// The matrix with 1 in place of each stored value.
template <class T, class E> auto ones_like(const E& A) {
  return map([](auto /*value*/) { return T{1}; }, A);
}

} // namespace spardial::detail
