// The element type and the format that a result gets when the user names none.
#pragma once

#include <spardial/format.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace spardial::detail {

template <class F> inline constexpr bool is_any = std::same_as<F, AnyFormat>;

template <class A, class B> using Wider = std::conditional_t<(sizeof(B) > sizeof(A)), B, A>;

/// The levels of L, with the wider of the two formats' index and offset types.
template <class LevelList, class L, class R>
using WithWiderIntegers = Format<LevelList, Wider<typename L::index_type, typename R::index_type>,
                                 Wider<typename L::offset_type, typename R::offset_type>>;

/// F where it stores just the entries that it is given. A blocked format would add zeros, and 2:4
/// might not hold a new pattern at all.
template <class F> constexpr auto exact_format() {
  if constexpr (F::structure.is_blocked()) {
    using Index = typename F::index_type;
    using Offset = typename F::offset_type;
    return std::conditional_t<F::rank == 2, Csr<Index, Offset>, Csf<F::rank, Index, Offset>>{};
  } else {
    return F{};
  }
}

template <class F> using ExactFormat = decltype(exact_format<F>());

template <class F> constexpr auto transposed_format() {
  if constexpr (is_any<F>) {
    return F{};
  } else if constexpr (F::structure.is_list() || F::levels[0].kind != LevelKind::dense ||
                       F::structure.is_blocked()) {
    return ExactFormat<F>{};
  } else {
    // The same arrays, read the other way: CSR becomes CSC.
    return Format<Levels<Level{F::levels[0].kind, 1 - F::levels[0].dimension},
                         Level{F::levels[F::rank - 1].kind, F::levels[0].dimension}>,
                  typename F::index_type, typename F::offset_type>{};
  }
}

/// Dense if either operand is; otherwise the left one's.
template <class L, class R> constexpr auto union_format() {
  if constexpr (is_any<L> || is_any<R>) {
    return AnyFormat{};
  } else if constexpr (L::rank != R::rank) {
    return Dense<(L::rank > R::rank ? L::rank : R::rank)>{};
  } else if constexpr (!L::is_sparse || !R::is_sparse) {
    return std::conditional_t<L::is_sparse, R, L>{};
  } else if constexpr (std::same_as<L, R> && L::levels.back().kind != LevelKind::two_of_four) {
    return L{};
  } else {
    return WithWiderIntegers<typename ExactFormat<L>::levels_type, L, R>{};
  }
}

/// That of the first sparse operand, if any.
template <class L, class R> constexpr auto intersection_format() {
  if constexpr (is_any<L> || is_any<R>) {
    return AnyFormat{};
  } else if constexpr (L::is_sparse && R::is_sparse && !std::same_as<L, R>) {
    return ExactFormat<L>{};
  } else {
    return std::conditional_t<!L::is_sparse && R::is_sparse, R, L>{};
  }
}

template <class F> constexpr F intersection_format() { return {}; }

template <class A, class B, class C, class... More> constexpr auto intersection_format() {
  return intersection_format<decltype(intersection_format<A, B>()), C, More...>();
}

/// Of a matrix that is made of parts in these formats: that of the first sparse matrix, with the
/// widest integers of all. Without one, it is CSR if any part is sparse, and else row-major.
template <class Joined = RowMajor> constexpr Joined joined_format() { return {}; }

template <class Joined, class Next, class... More> constexpr auto joined_format() {
  if constexpr (is_any<Joined> || is_any<Next>) {
    return AnyFormat{};
  } else if constexpr (!Next::is_sparse) {
    return joined_format<Joined, More...>();
  } else {
    using Own = std::conditional_t<Next::rank == 2, ExactFormat<Next>, Csr<>>;
    using First = std::conditional_t<Joined::is_sparse, Joined, Own>;
    return joined_format<WithWiderIntegers<typename First::levels_type, First, Next>, More...>();
  }
}

template <class L, class R> constexpr auto product_format() {
  if constexpr (is_any<L> || is_any<R>) {
    return AnyFormat{};
  } else if constexpr (!L::is_sparse || !R::is_sparse) {
    return Dense<(L::rank + R::rank > 3 ? 2 : 1)>{};
  } else if constexpr (L::rank + R::rank == 3) {
    return WithWiderIntegers<Levels<level::compressed(0)>, L, R>{};
  } else {
    return WithWiderIntegers<typename ExactFormat<L>::levels_type, L, R>{};
  }
}

/// A number takes the precision of a floating-point tensor, so that `2.0 * A` stays single.
template <class S, class T> constexpr ElementType number_type() {
  constexpr ElementType tensor = promote_all<T>();
  ElementType real = is_half(tensor) ? ElementType::f32 : real_type(tensor);
  if constexpr (is_integer(tensor) && std::integral<S>) {
    real = promote(tensor, element_type_of<S>());
  } else if constexpr (is_integer(tensor)) {
    real = std::same_as<S, float> ? ElementType::f32 : ElementType::f64;
  }
  return is_complex_type<S> ? promote(real, ElementType::c64) : real;
}

template <class S, class T> using NumberFor = TypeOf<number_type<S, T>()>;

/// The element type of a tensor of T combined with a number.
template <class T, class S>
using WithNumber = std::conditional_t<is_half(element_type_of<T>()) && !is_complex_type<S>, T,
                                      Promoted<T, NumberFor<S, T>>>;

} // namespace spardial::detail
