// Element-wise functions. On a sparse tensor they act on the stored entries, and keep its pattern.
// Each also takes a symbol, for use in the user's own functions.
#pragma once

#include <spardial/symbol.hpp>

#include <utility>

namespace spardial {

/// Applies a generic lambda, such as `[=](auto v) { return v * v + shift; }`, to each element.
template <class Lambda, Operand E> [[nodiscard]] auto map(const Lambda& function, E&& tensor) {
  auto formula = detail::trace<detail::ValueOf<E>>(function);
  return detail::make_expression<detail::Operation::map, detail::ValueOf<decltype(formula)>,
                                 detail::FormatOf<E>>(std::forward<E>(tensor), std::move(formula));
}

/// Applies a generic lambda to two tensors of one shape, wherever both store an entry.
template <class Lambda, Operand L, Operand R>
[[nodiscard]] auto map(const Lambda& function, L&& left, R&& right) {
  auto formula = detail::trace<detail::ValueOf<L>, detail::ValueOf<R>>(function);
  return detail::make_expression<detail::Operation::map, detail::ValueOf<decltype(formula)>,
                                 detail::IntersectionFormat<L, R>>(
      std::forward<L>(left), std::forward<R>(right), std::move(formula));
}

#define SPARDIAL_UNARY(name)                                                                       \
  template <detail::Symbolic A> [[nodiscard]] auto name(const A& a) {                              \
    return detail::unary<detail::Function::name>(a);                                               \
  }                                                                                                \
  template <Operand E> [[nodiscard]] auto name(E&& tensor) {                                       \
    return map([](auto value) { return name(value); }, std::forward<E>(tensor));                   \
  }

SPARDIAL_UNARY(abs)
SPARDIAL_UNARY(sqrt)
SPARDIAL_UNARY(exp)
SPARDIAL_UNARY(log)
SPARDIAL_UNARY(tanh)
SPARDIAL_UNARY(sin)
SPARDIAL_UNARY(cos)
SPARDIAL_UNARY(real)
SPARDIAL_UNARY(imag)
SPARDIAL_UNARY(conj)

#undef SPARDIAL_UNARY

template <Operand E, Number S> [[nodiscard]] auto pow(E&& tensor, S exponent) {
  return map([exponent](auto value) { return pow(value, exponent); }, std::forward<E>(tensor));
}

/// max(value, 0). A NaN stays one.
template <detail::Symbolic A> [[nodiscard]] auto relu(const A& a) { return select(a < 0, 0, a); }

template <Operand E> [[nodiscard]] auto relu(E&& tensor) {
  return map([](auto value) { return relu(value); }, std::forward<E>(tensor));
}

/// 1 / (1 + exp(-value)).
template <detail::Symbolic A> [[nodiscard]] auto sigmoid(const A& a) { return 1 / (1 + exp(-a)); }

template <Operand E> [[nodiscard]] auto sigmoid(E&& tensor) {
  return map([](auto value) { return sigmoid(value); }, std::forward<E>(tensor));
}

/// A number is added to every element of a dense tensor. For a sparse one, map says which of the
/// two meanings is wanted.
template <DenseOperand E, Number S> [[nodiscard]] auto operator+(E&& tensor, S number) {
  return map([number](auto value) { return value + number; }, std::forward<E>(tensor));
}

template <Number S, DenseOperand E> [[nodiscard]] auto operator+(S number, E&& tensor) {
  return std::forward<E>(tensor) + number;
}

template <DenseOperand E, Number S> [[nodiscard]] auto operator-(E&& tensor, S number) {
  return map([number](auto value) { return value - number; }, std::forward<E>(tensor));
}

template <Number S, DenseOperand E> [[nodiscard]] auto operator-(S number, E&& tensor) {
  return map([number](auto value) { return number - value; }, std::forward<E>(tensor));
}

/// In each row, exp(value) over the row's sum of them, among the stored entries. The row's maximum
/// is subtracted first, so large scores are safe. An empty row stays empty.
template <Operand E> [[nodiscard]] auto row_softmax(E&& matrix) {
  static_assert(detail::may_have_rank<E>(2) && !detail::is_complex_type<detail::ValueOf<E>>,
                "spardial: row_softmax takes a real matrix");
  return detail::make_expression<detail::Operation::row_softmax,
                                 detail::FloatingOf<detail::ValueOf<E>>, detail::FormatOf<E>>(
      std::forward<E>(matrix));
}

} // namespace spardial
