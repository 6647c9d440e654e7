// The types that a tensor can hold and be indexed by, and their names as run-time values.
#pragma once

#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace spardial {

/// A type for indices or offsets: an integer of 32 or 64 bits, signed or not.
template <class T>
concept IndexInteger = std::integral<T> && (sizeof(T) == 4 || sizeof(T) == 8);

/// A type for the values of a tensor.
template <class T>
concept Element = std::same_as<T, float> || std::same_as<T, double> ||
                  std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>> ||
                  (IndexInteger<T> && std::is_signed_v<T>);

namespace detail {

template <class T> inline constexpr bool is_complex_type = false;
template <class T> inline constexpr bool is_complex_type<std::complex<T>> = true;

/// The unsigned kinds serve only indices and offsets.
enum class ElementType : std::uint8_t { i32, i64, f32, f64, c64, c128, u32, u64 };

template <class T> constexpr ElementType element_type_of() {
  using Plain = std::remove_cv_t<T>;
  static_assert(Element<Plain> || IndexInteger<Plain>,
                "spardial: use float, double, std::complex or an integer of 32 or 64 bits");
  constexpr bool narrow = sizeof(T) == (is_complex_type<Plain> ? 8 : 4);
  if constexpr (is_complex_type<Plain>) {
    return narrow ? ElementType::c64 : ElementType::c128;
  } else if constexpr (std::is_floating_point_v<T>) {
    return narrow ? ElementType::f32 : ElementType::f64;
  } else if constexpr (std::is_signed_v<T>) {
    return narrow ? ElementType::i32 : ElementType::i64;
  } else {
    return narrow ? ElementType::u32 : ElementType::u64;
  }
}

template <class T> struct RealPart {
  using type = T;
};
template <class T> struct RealPart<std::complex<T>> {
  using type = T;
};

template <class... T> struct Promotion {
  using Real = std::common_type_t<typename RealPart<T>::type...>;
  using type = std::conditional_t<(is_complex_type<T> || ...), std::complex<Real>, Real>;
};

/// The type in which elements of the given types are combined: C++'s, extended to complex.
template <class... T> using Promoted = typename Promotion<T...>::type;

/// Calls `function` with a zero of the value type that `type` names.
template <class Function> decltype(auto) with_value_type(ElementType type, Function&& function) {
  switch (type) {
  case ElementType::i32:
    return function(std::int32_t{});
  case ElementType::i64:
    return function(std::int64_t{});
  case ElementType::f32:
    return function(float{});
  case ElementType::c64:
    return function(std::complex<float>{});
  case ElementType::c128:
    return function(std::complex<double>{});
  default:
    return function(double{});
  }
}

} // namespace detail
} // namespace spardial
