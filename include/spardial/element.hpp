// The types that a tensor can hold and be indexed by, and their names as run-time values.
#pragma once

#include <spardial/half.hpp>

#include <array>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <type_traits>

namespace spardial {

/// A type for indices or offsets: an integer of 32 or 64 bits, signed or not.
template <class T>
concept IndexInteger = std::integral<T> && (sizeof(T) == 4 || sizeof(T) == 8);

/// A type for the values of a tensor.
template <class T>
concept Element = (std::integral<T> && sizeof(T) <= 8) || std::same_as<T, Float16> ||
                  std::same_as<T, BFloat16> || std::same_as<T, float> || std::same_as<T, double> ||
                  std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

namespace detail {

template <class T> inline constexpr bool is_complex_type = false;
template <class T> inline constexpr bool is_complex_type<std::complex<T>> = true;

/// In the order of promotion.
enum class ElementType : std::uint8_t {
  boolean,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  f16,
  bf16,
  f32,
  f64,
  c64,
  c128,
};

using ElementTypes = std::tuple<bool, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t,
                                std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, Float16,
                                BFloat16, float, double, std::complex<float>, std::complex<double>>;

template <ElementType type>
using TypeOf = std::tuple_element_t<static_cast<std::size_t>(type), ElementTypes>;

template <class T, std::size_t position = 0> constexpr ElementType element_type_of() {
  using Plain = std::remove_cv_t<T>;
  static_assert(Element<Plain>, "spardial: elements are float, double, Float16, BFloat16, "
                                "std::complex, integers or bool");
  using Candidate = std::tuple_element_t<position, ElementTypes>;
  // `long` and `long long`, or `char` and `signed char`, are one kind.
  constexpr bool same_integer = std::integral<Plain> && std::integral<Candidate> && position > 0 &&
                                sizeof(Plain) == sizeof(Candidate) &&
                                std::is_signed_v<Plain> == std::is_signed_v<Candidate>;
  if constexpr (!Element<Plain> || std::same_as<Plain, Candidate> || same_integer) {
    return static_cast<ElementType>(position);
  } else {
    return element_type_of<T, position + 1>();
  }
}

constexpr bool is_integer(ElementType type) { return type <= ElementType::u64; }
constexpr bool is_complex(ElementType type) { return type >= ElementType::c64; }
constexpr bool is_half(ElementType type) {
  return type == ElementType::f16 || type == ElementType::bf16;
}

/// The type of the real part.
constexpr ElementType real_type(ElementType type) {
  if (!is_complex(type)) {
    return type;
  }
  return type == ElementType::c64 ? ElementType::f32 : ElementType::f64;
}

/// The type of a function such as exp: integers become double.
constexpr ElementType floating_type(ElementType type) {
  return is_integer(type) ? ElementType::f64 : type;
}

/// The type of `a * b`: C++'s usual arithmetic conversions, extended to halves and complex.
constexpr ElementType promote(ElementType a, ElementType b) {
  const ElementType low = a < b ? a : b;
  const ElementType high = a < b ? b : a;
  if (high < ElementType::i32) {
    return ElementType::i32;
  }
  if (low == ElementType::f16 && high == ElementType::bf16) {
    return ElementType::f32;
  }
  return low == ElementType::f64 && high == ElementType::c64 ? ElementType::c128 : high;
}

/// The type of a sum of products of these. Integers have 64 bits, and a sign unless one of 64 bits
/// has none, or one of 32 has none and meets no other that has.
constexpr ElementType sum_type(std::span<const ElementType> factors) {
  using enum ElementType;
  ElementType type = i32;
  bool has_sign = false;
  for (const ElementType factor : factors) {
    type = promote(type, factor);
    has_sign = has_sign || factor == i8 || factor == i16 || factor == i32;
  }
  return type == u32 && !has_sign ? u64 : promote(type, i64);
}

/// The type of a tensor that is joined from parts. It computes nothing, so a short type stays.
constexpr ElementType joined_type(ElementType a, ElementType b) {
  if (a == ElementType::boolean || b == ElementType::boolean || a == b) {
    return a < b ? b : a;
  }
  return promote(a, b);
}

template <class... T> constexpr ElementType join_all() {
  ElementType type = ElementType::boolean;
  ((type = joined_type(type, element_type_of<T>())), ...);
  return type;
}

template <class... T> constexpr ElementType promote_all() {
  ElementType type = ElementType::i32;
  ((type = promote(type, element_type_of<T>())), ...);
  return type;
}

template <class... T> using Promoted = TypeOf<promote_all<T...>()>;
template <class... T> using Summed = TypeOf<sum_type(std::array{element_type_of<T>()...})>;
template <class T> using RealOf = TypeOf<real_type(element_type_of<T>())>;
template <class T> using FloatingOf = TypeOf<floating_type(element_type_of<T>())>;

/// An explicit conversion that also narrows to a half, or to the parts of a complex number.
template <class To, class From> constexpr To convert_number(From number) {
  if constexpr (is_complex_type<To> && !is_complex_type<From>) {
    return To(static_cast<RealOf<To>>(number));
  } else if constexpr (is_half(element_type_of<To>())) {
    return To(static_cast<float>(number));
  } else {
    return static_cast<To>(number);
  }
}

/// Calls `function` with a zero of the type that `type` names.
template <std::size_t position = 0, class Function>
decltype(auto) with_element_type(ElementType type, Function&& function) {
  if constexpr (position + 1 < std::tuple_size_v<ElementTypes>) {
    if (static_cast<std::size_t>(type) != position) {
      return with_element_type<position + 1>(type, function);
    }
  }
  return function(std::tuple_element_t<position, ElementTypes>{});
}

} // namespace detail
} // namespace spardial
