// The operations that build expressions. All are lazy: an expression borrows its lvalue operands,
// takes over its temporaries, and is checked and evaluated when it is assigned. Extents that do not
// agree throw ShapeError then.
#pragma once

#include <spardial/expression.hpp>

#include <type_traits>
#include <utility>

namespace spardial {

/// A number that can scale a tensor.
template <class S>
concept Number = std::is_arithmetic_v<S> || detail::is_complex_type<S>;

namespace detail {

template <int rank> using DenseFormat = std::conditional_t<rank == 1, DenseVector, RowMajor>;

template <class F>
using TransposedFormat = Format<Levels<Level{F::levels[0].kind, 1 - F::levels[0].dimension},
                                       Level{F::levels[1].kind, 1 - F::levels[1].dimension}>,
                                typename F::index_type, typename F::offset_type>;

template <class A, class B> using Wider = std::conditional_t<(sizeof(B) > sizeof(A)), B, A>;

/// The order of the left of two sparse formats, and the wider of their index and offset types.
template <class L, class R>
using JointFormat = Format<Levels<L::levels[0], L::levels[L::rank - 1]>,
                           Wider<typename L::index_type, typename R::index_type>,
                           Wider<typename L::offset_type, typename R::offset_type>>;

template <class L, class R>
using SumFormat =
    std::conditional_t<L::is_sparse, std::conditional_t<R::is_sparse, JointFormat<L, R>, R>, L>;

/// A number takes the precision of a floating-point tensor, so that `2.0 * A` stays single.
template <class S, class T> struct ScalarFor {
  using Real = std::conditional_t<
      !std::is_integral_v<T>, typename RealPart<T>::type,
      std::conditional_t<std::is_integral_v<S>,
                         std::conditional_t<(sizeof(S) > sizeof(T)), std::int64_t, T>, double>>;
  using type = std::conditional_t<is_complex_type<S>, std::complex<Real>, Real>;
};

template <Operation operation, class E, class S> auto with_scalar(E&& tensor, S number) {
  using Converted = typename ScalarFor<S, ValueOf<E>>::type;
  return make_expression<operation, Promoted<ValueOf<E>, Converted>, FormatOf<E>>(
      std::forward<E>(tensor), Scalar<Converted>{static_cast<Converted>(number)});
}

template <Operation operation, class L, class R> auto sum_of(L&& left, R&& right) {
  static_assert(rank_of<L> == rank_of<R>, "spardial: a vector and a matrix cannot be added");
  return make_expression<operation, Promoted<ValueOf<L>, ValueOf<R>>,
                         SumFormat<FormatOf<L>, FormatOf<R>>>(std::forward<L>(left),
                                                              std::forward<R>(right));
}

} // namespace detail

/// The matrix product. A vector is a column on the right and a row on the left.
/// The result is sparse if both operands are.
template <Operand L, Operand R> [[nodiscard]] auto operator*(L&& left, R&& right) {
  constexpr int rank = detail::rank_of<L> + detail::rank_of<R> - 2;
  static_assert(rank > 0, "spardial: one side of a product must be a matrix");
  using F = std::conditional_t<SparseOperand<L> && SparseOperand<R>,
                               detail::JointFormat<detail::FormatOf<L>, detail::FormatOf<R>>,
                               detail::DenseFormat<rank>>;
  return detail::make_expression<detail::Operation::product,
                                 detail::Promoted<detail::ValueOf<L>, detail::ValueOf<R>>, F>(
      std::forward<L>(left), std::forward<R>(right));
}

/// `A * x`, for a sparse matrix and a dense vector.
template <SparseOperand L, DenseOperand R> [[nodiscard]] auto spmv(L&& A, R&& x) {
  static_assert(detail::rank_of<R> == 1, "spardial: spmv multiplies a vector; use spmm");
  return std::forward<L>(A) * std::forward<R>(x);
}

/// `A * B`, for a sparse matrix and a dense one.
template <SparseOperand L, DenseOperand R> [[nodiscard]] auto spmm(L&& A, R&& B) {
  static_assert(detail::rank_of<R> == 2, "spardial: spmm multiplies a matrix; use spmv");
  return std::forward<L>(A) * std::forward<R>(B);
}

/// The sampled product P(i,j) = S(i,j) * sum_k U(i,k) * V(j,k), on the pattern of S.
/// For an m x n S, U has m rows, V has n, and their widths agree.
template <Operand Sample, Operand Left, Operand Right>
[[nodiscard]] auto sddmm(Sample&& S, Left&& U, Right&& V) {
  static_assert(SparseOperand<Sample> && DenseOperand<Left> && DenseOperand<Right> &&
                    detail::rank_of<Left> == 2 && detail::rank_of<Right> == 2,
                "spardial: sddmm takes a sparse matrix and two dense matrices");
  using T =
      detail::Promoted<detail::ValueOf<Sample>, detail::ValueOf<Left>, detail::ValueOf<Right>>;
  return detail::make_expression<detail::Operation::sddmm, T, detail::FormatOf<Sample>>(
      std::forward<Sample>(S), std::forward<Left>(U), std::forward<Right>(V));
}

/// The transpose, without conjugation. Inside a larger expression it moves no data.
template <Operand E> [[nodiscard]] auto transpose(E&& matrix) {
  static_assert(detail::rank_of<E> == 2,
                "spardial: transpose takes a matrix; write x * A for a row vector");
  return detail::make_expression<detail::Operation::transpose, detail::ValueOf<E>,
                                 detail::TransposedFormat<detail::FormatOf<E>>>(
      std::forward<E>(matrix));
}

/// The sum. That of two sparse matrices is sparse, and stores the union of their patterns.
template <Operand L, Operand R> [[nodiscard]] auto operator+(L&& left, R&& right) {
  return detail::sum_of<detail::Operation::add>(std::forward<L>(left), std::forward<R>(right));
}

template <Operand L, Operand R> [[nodiscard]] auto operator-(L&& left, R&& right) {
  return detail::sum_of<detail::Operation::subtract>(std::forward<L>(left), std::forward<R>(right));
}

template <Operand E> [[nodiscard]] auto operator-(E&& tensor) {
  return detail::make_expression<detail::Operation::negate, detail::ValueOf<E>,
                                 detail::FormatOf<E>>(std::forward<E>(tensor));
}

/// Scales the stored entries. The number is an argument of the kernel: a new one compiles nothing.
template <Operand E, Number S> [[nodiscard]] auto operator*(E&& tensor, S factor) {
  return detail::with_scalar<detail::Operation::scale>(std::forward<E>(tensor), factor);
}

template <Number S, Operand E> [[nodiscard]] auto operator*(S factor, E&& tensor) {
  return std::forward<E>(tensor) * factor;
}

template <Operand E, Number S> [[nodiscard]] auto operator/(E&& tensor, S divisor) {
  static_assert(!std::is_integral_v<detail::ValueOf<E>> || !std::is_integral_v<S>,
                "spardial: divide an integer tensor by a floating-point number");
  return detail::with_scalar<detail::Operation::divide>(std::forward<E>(tensor), divisor);
}

namespace detail {

// Argument-dependent lookup searches this namespace alone for an expression's operators.
using spardial::operator*;
using spardial::operator+;
using spardial::operator-;
using spardial::operator/;

/// Adds `+=` and its kin to a tensor or view that has `=`.
template <class Derived> class CompoundAssignment {
public:
  template <Operand E> Derived& operator+=(const E& term) { return self() = self() + term; }
  template <Operand E> Derived& operator-=(const E& term) { return self() = self() - term; }
  template <Number S> Derived& operator*=(S factor) { return self() = self() * factor; }
  template <Number S> Derived& operator/=(S divisor) { return self() = self() / divisor; }

private:
  friend Derived;
  CompoundAssignment() = default;

  Derived& self() { return static_cast<Derived&>(*this); }
};

} // namespace detail
} // namespace spardial
