// The numbers that a caller gives as extents and as elements.
#pragma once

#include <spardial/detail/export.hpp>
#include <spardial/element.hpp>

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace spardial::detail {

/// An integer, or an enumerator or constant that stands for one. A bool is no extent.
template <class N>
concept WholeNumber =
    std::convertible_to<N, std::int64_t> && !std::same_as<N, bool> && requires(N number) {
      { +number } -> std::integral;
    };

/// A parameter that takes any whole number, where std::int64_t would also take 2.5 as 2.
class Whole {
public:
  template <WholeNumber N> constexpr Whole(N number) : value_(static_cast<std::int64_t>(number)) {}
  constexpr operator std::int64_t() const { return value_; }

private:
  std::int64_t value_;
};

/// What may become an element of type T. A complex number never becomes a real one.
template <class V, class T>
concept ElementFor = (std::convertible_to<V, T> || std::is_arithmetic_v<V> || Element<V>) &&
                     (is_complex_type<T> || !is_complex_type<V>);

/// Each throws LimitError, which names the value.
[[noreturn]] SPARDIAL_API void refuse_value(const char* operation, std::int64_t value,
                                            ElementType type);
[[noreturn]] SPARDIAL_API void refuse_value(const char* operation, std::uint64_t value,
                                            ElementType type);
[[noreturn]] SPARDIAL_API void refuse_value(const char* operation, double value, ElementType type);

template <std::integral T, std::integral V> T to_integer(const char* operation, V value) {
  using Wide = std::conditional_t<std::is_signed_v<V>, std::int64_t, std::uint64_t>;
  const auto element = static_cast<T>(value);
  if (static_cast<V>(element) != value || (element > 0) != (value > 0)) {
    refuse_value(operation, static_cast<Wide>(value), element_type_of<T>());
  }
  return element;
}

template <std::integral T, std::floating_point V> T to_integer(const char* operation, V value) {
  // Both bounds are exact in any floating-point type, which the greatest integer is not.
  constexpr T half_of_end = (std::numeric_limits<T>::max() / 2) + 1;
  const bool is_in_range = value >= static_cast<V>(std::numeric_limits<T>::min()) &&
                           value < 2 * static_cast<V>(half_of_end);
  if (!is_in_range || static_cast<V>(static_cast<T>(value)) != value) {
    refuse_value(operation, static_cast<double>(value), element_type_of<T>());
  }
  return static_cast<T>(value);
}

/// The value as an element. A floating-point type rounds it, and bool asks whether it is nonzero.
/// An integer type throws LimitError unless it holds the value exactly.
template <class T, ElementFor<T> V>
T to_element([[maybe_unused]] const char* operation, const V& value) {
  if constexpr (std::integral<T> && !std::same_as<T, bool> && !std::same_as<T, V>) {
    return to_integer<T>(operation, +value);
  } else if constexpr (std::same_as<T, V>) {
    return value;
  } else {
    return convert_number<T>(value);
  }
}

} // namespace spardial::detail
