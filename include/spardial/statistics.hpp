// Statistics of each row or column of a matrix, as dense vectors, and the greatest entries of rows.
#pragma once

#include <spardial/detail/selectors.hpp>

#include <cstdint>
#include <type_traits>
#include <utility>

namespace spardial {
namespace detail {

template <Operation operation, class T, class E> auto statistic(E&& matrix) {
  static_assert(may_have_rank<E>(2), "spardial: only a matrix has rows and columns");
  static_assert((operation != Operation::row_argmax && operation != Operation::col_argmax) ||
                    !is_complex_type<ValueOf<E>>,
                "spardial: complex numbers have no order");
  return make_expression<operation, T, DenseVector>(std::forward<E>(matrix));
}

} // namespace detail

#define SPARDIAL_STATISTIC(name, ...)                                                              \
  template <Operand E> [[nodiscard]] auto row_##name(E&& A) {                                      \
    return detail::statistic<detail::Operation::row_##name, __VA_ARGS__>(std::forward<E>(A));      \
  }                                                                                                \
  template <Operand E> [[nodiscard]] auto col_##name(E&& A) {                                      \
    return detail::statistic<detail::Operation::col_##name, __VA_ARGS__>(std::forward<E>(A));      \
  }

/// row_count and col_count: the stored entries, zeros included.
SPARDIAL_STATISTIC(count, std::int64_t)

/// row_mean and col_mean, with absent entries as 0. Integers give double, and no elements give 0.
SPARDIAL_STATISTIC(mean, detail::FloatingOf<detail::ValueOf<E>>)

/// row_variance and col_variance: the mean squared distance from that mean. A large mean does not
/// spoil it.
SPARDIAL_STATISTIC(variance, detail::RealOf<detail::FloatingOf<detail::ValueOf<E>>>)

/// row_argmax and col_argmax: where the greatest stored value is first met, or -1 where there is
/// none. A NaN counts as the greatest.
SPARDIAL_STATISTIC(argmax, std::int64_t)

#undef SPARDIAL_STATISTIC

/// The sparse matrix of the k greatest stored values of each row. Ties go to the lower column, and
/// a NaN counts as the greatest. Of a product, only a few rows exist at a time.
template <Operand E> [[nodiscard]] auto row_top_k(E&& A, detail::Whole k) {
  static_assert(detail::may_have_rank<E>(2) && !detail::is_complex_type<detail::ValueOf<E>>,
                "spardial: row_top_k takes a real matrix");
  return detail::make_expression<
      detail::Operation::row_top_k, detail::ValueOf<E>,
      std::conditional_t<SparseOperand<E>, detail::ExactFormat<detail::FormatOf<E>>, Csr<>>>(
      std::forward<E>(A), detail::count_for("row_top_k", k));
}

} // namespace spardial
