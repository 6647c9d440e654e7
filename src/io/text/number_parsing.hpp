// Numbers as C and Fortran programs print them, whatever the locale.
#pragma once

#include "io/text/line_reader.hpp"

#include <charconv>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string_view>
#include <system_error>
#include <type_traits>

namespace spardial::io {

// These slow paths handle what std::from_chars rejects: a plus sign, a Fortran exponent, an
// underflow, a NaN's payload, a whole number with a point or an exponent, and every mistake.
template <std::floating_point T>
T parse_unusual_real(std::string_view word, const LineReader& source);
std::int64_t parse_unusual_integer(std::string_view word, std::string_view role,
                                   const LineReader& source);

/// Parses a whole number from `lowest` to `highest`, and returns its two's complement.
std::uint64_t parse_unusual_whole(std::string_view word, std::int64_t lowest, std::uint64_t highest,
                                  const LineReader& source);

template <class Half> Half parse_half(std::string_view word, const LineReader& source);

template <class T> bool try_parse(std::string_view word, T& value) {
  const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc{} && stop == word.data() + word.size();
}

/// Parses a word of the current line as any element type but a complex one. An underflow gives a
/// zero. An overflow, or a fraction in an integer, is a ParseError.
template <class T> T parse_value(std::string_view word, const LineReader& source) {
  T value{};
  if constexpr (std::is_floating_point_v<T>) {
    return try_parse(word, value) && !std::isnan(value) ? value
                                                        : parse_unusual_real<T>(word, source);
  } else if constexpr (std::is_integral_v<T>) {
    if constexpr (!std::is_same_v<T, bool>) {
      if (try_parse(word, value)) {
        return value;
      }
    }
    using Limits = std::numeric_limits<T>;
    return static_cast<T>(parse_unusual_whole(word, Limits::min(), Limits::max(), source));
  } else {
    return parse_half<T>(word, source);
  }
}

/// Parses an index or a count. Errors call it by its `role`.
inline std::int64_t parse_integer(std::string_view word, std::string_view role,
                                  const LineReader& source) {
  std::int64_t value = 0;
  return try_parse(word, value) ? value : parse_unusual_integer(word, role, source);
}

} // namespace spardial::io
