#include "io/text/number_parsing.hpp"

#include "io/text/nan_payload.hpp"
#include "support/caller.hpp"
#include "support/messages.hpp"

#include <spardial/half.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <limits>
#include <optional>
#include <type_traits>

namespace spardial::io {
namespace {

/// The number whole.fraction * 10^exponent.
struct Decimal {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  std::int64_t exponent = 0;

  [[nodiscard]] std::int64_t digit_count() const {
    return std::ssize(whole) + std::ssize(fraction);
  }

  /// How many digits stand before the point once the exponent is applied.
  [[nodiscard]] std::int64_t point() const { return std::ssize(whole) + exponent; }

  /// Digit k from the left; zeros follow those that are written.
  [[nodiscard]] int digit(std::int64_t k) const {
    if (k >= digit_count()) {
      return 0;
    }
    const auto position = static_cast<std::size_t>(k);
    return (position < whole.size() ? whole[position] : fraction[position - whole.size()]) - '0';
  }

  [[nodiscard]] bool has_only_zeros(std::int64_t first, std::int64_t last) const {
    for (auto k = std::max<std::int64_t>(first, 0); k < std::min(last, digit_count()); ++k) {
      if (digit(k) != 0) {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] bool is_whole() const { return has_only_zeros(point(), digit_count()); }
  [[nodiscard]] bool is_below_one() const { return has_only_zeros(0, point()); }
};

bool take_one_of(std::string_view& text, std::string_view bytes) {
  const bool found = !text.empty() && bytes.find(text.front()) != std::string_view::npos;
  text.remove_prefix(found ? 1 : 0);
  return found;
}

/// Removes a sign, if there is one, and tells whether it was a minus.
bool take_sign(std::string_view& text) { return !take_one_of(text, "+") && take_one_of(text, "-"); }

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') {
    ++count;
  }
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

std::optional<Decimal> parse_decimal(std::string_view text) {
  Decimal number;
  number.negative = take_sign(text);
  number.whole = take_digits(text);
  if (take_one_of(text, ".")) {
    number.fraction = take_digits(text);
  }
  if (number.digit_count() == 0) {
    return std::nullopt;
  }
  if (text.empty()) {
    return number;
  }
  // Fortran leaves the letter out before an exponent of three digits: 0.15-123.
  if (!take_one_of(text, "eEdDqQ") && (number.fraction.empty() || text.size() != 4)) {
    return std::nullopt;
  }
  const bool negative_exponent = take_sign(text);
  const std::string_view digits = take_digits(text);
  if (digits.empty() || !text.empty()) {
    return std::nullopt;
  }
  // No line has enough digits to bring a number with this exponent back into range.
  constexpr std::int64_t max_exponent = 100 * std::int64_t{LineReader::max_line_length};
  for (const char digit : digits) {
    number.exponent = std::min((number.exponent * 10) + (digit - '0'), max_exponent);
  }
  number.exponent *= negative_exponent ? -1 : 1;
  return number;
}

/// Converts a whole number, or returns nothing if it lies outside the range of T.
template <class T> std::optional<T> to_integer(const Decimal& number) {
  T value = 0;
  for (std::int64_t k = 0; k < number.point() && (k < number.digit_count() || value != 0); ++k) {
    const int digit = number.negative ? -number.digit(k) : number.digit(k);
    if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, digit, &value)) {
      return std::nullopt;
    }
  }
  return value;
}

/// Rounds a number to T, or returns nothing if it is too large.
template <class T> std::optional<T> to_floating_point(const Decimal& number) {
  fmt::memory_buffer text;
  fmt::format_to(std::back_inserter(text), "{}.{}e{}", number.whole, number.fraction,
                 number.exponent);
  T magnitude = 0;
  if (!try_parse({text.data(), text.size()}, magnitude) && !number.is_below_one()) {
    return std::nullopt;
  }
  return number.negative ? -magnitude : magnitude;
}

[[noreturn]] void fail_as_malformed(std::string_view word, const LineReader& source) {
  if (word.find(',') != std::string_view::npos) {
    source.fail(fmt::format("{} holds a comma; write a decimal comma as a point, leave out "
                            "thousands separators, and separate numbers with spaces",
                            excerpt(word)));
  }
  source.fail(
      fmt::format("{} is not a number; write it in ASCII, like 12, -0.5 or 1.5e-3", excerpt(word)));
}

} // namespace

std::uint64_t parse_unusual_whole(std::string_view word, std::int64_t lowest, std::uint64_t highest,
                                  const LineReader& source) {
  const std::optional<Decimal> number = parse_decimal(word);
  if (double infinity_or_nan = 0; !number && !try_parse(word, infinity_or_nan)) {
    fail_as_malformed(word, source);
  }
  if (!number || !number->is_whole()) {
    source.fail(fmt::format("{} is not a whole number, but the tensor holds integers; {}",
                            excerpt(word), advise_type(detail::ElementType::f64)));
  }
  if (number->negative) {
    if (const auto value = to_integer<std::int64_t>(*number); value && *value >= lowest) {
      return static_cast<std::uint64_t>(*value);
    }
  } else if (const auto value = to_integer<std::uint64_t>(*number); value && *value <= highest) {
    return *value;
  }
  source.fail(fmt::format(
      "{} lies outside the element type's range, {} to {}; {}", excerpt(word), lowest, highest,
      advise_type(to_integer<std::int64_t>(*number)    ? detail::ElementType::i64
                  : to_integer<std::uint64_t>(*number) ? detail::ElementType::u64
                                                       : detail::ElementType::f64)));
}

template <std::floating_point T>
T parse_unusual_real(std::string_view word, const LineReader& source) {
  if (T value = 0;
      try_parse(word.substr(word.starts_with('+') && !word.starts_with("+-") ? 1 : 0), value)) {
    std::uint64_t payload = 0;
    if (const std::size_t start = word.find("(0x"); start != std::string_view::npos) {
      std::from_chars(word.data() + start + 3, word.data() + word.size(), payload, 16);
    }
    return std::isnan(value) ? NanPayload<T>::put(value, payload) : value;
  }
  const std::optional<Decimal> number = parse_decimal(word);
  if (!number) {
    fail_as_malformed(word, source);
  }
  const std::optional<T> value = to_floating_point<T>(*number);
  if (!value) {
    constexpr bool is_float = std::is_same_v<T, float>;
    source.fail(fmt::format(
        "{} is beyond {}, the largest {}; {}", excerpt(word), std::numeric_limits<T>::max(),
        is_float ? "float" : "double",
        is_float ? in_callers_terms("read the file in double precision", "use --type f64")
                 : "scale the values, or write inf"));
  }
  return *value;
}

template float parse_unusual_real(std::string_view, const LineReader&);
template double parse_unusual_real(std::string_view, const LineReader&);

template <class Half> Half parse_half(std::string_view word, const LineReader& source) {
  auto value = parse_value<float>(word, source);
  const auto precise = parse_value<double>(word, source);
  // An inexact float is made odd, so that it cannot pass for the midpoint of two halves.
  if (std::isfinite(value) && value != precise && std::bit_cast<std::uint32_t>(value) % 2 == 0) {
    constexpr float largest = std::numeric_limits<float>::max();
    value = std::nextafter(value, precise > value ? largest : -largest);
  }
  const Half half = value;
  if (std::isfinite(value) && std::isinf(static_cast<float>(half))) {
    source.fail(fmt::format("{} is too large for the 16-bit element type; {}", excerpt(word),
                            advise_type(detail::ElementType::f32)));
  }
  return half;
}

template Float16 parse_half(std::string_view, const LineReader&);
template BFloat16 parse_half(std::string_view, const LineReader&);

std::int64_t parse_unusual_integer(std::string_view word, std::string_view role,
                                   const LineReader& source) {
  const std::optional<Decimal> number = parse_decimal(word);
  if (!number || !number->is_whole()) {
    source.fail(fmt::format("the {} {} is not a whole number; write it in plain digits, with "
                            "spaces between numbers",
                            role, excerpt(word)));
  }
  const std::optional<std::int64_t> value = to_integer<std::int64_t>(*number);
  if (!value) {
    source.fail(fmt::format("the {} {} does not fit in 64 bits; correct it", role, excerpt(word)));
  }
  return *value;
}

} // namespace spardial::io
