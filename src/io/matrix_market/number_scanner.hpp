// Numbers in their usual forms, read straight from a LineReader's lines_ahead().
#pragma once

#include "io/text/words.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace spardial::io {

/// Scans a text that ends in a line feed, at which every step stops. A step returns false for any
/// unusual form.
class NumberScanner {
public:
  explicit NumberScanner(std::string_view text) : at_(text.data()), end_(at_ + text.size()) {}

  [[nodiscard]] const char* position() const { return at_; }
  [[nodiscard]] bool has_more() const { return at_ != end_; }

  /// Skips blanks or a comment, and tells whether the line holds anything else.
  bool line_has_words() {
    if (*at_ > '0') {
      return true;
    }
    take_blanks();
    if (starts_comment(*at_)) {
      at_ = std::find_if(at_, end_, [](char byte) { return byte == '\n' || byte == '\r'; });
    }
    return *at_ != '\n' && *at_ != '\r';
  }

  bool take_blanks() {
    if (*at_ != ' ' && *at_ != '\t') {
      return false;
    }
    do {
      ++at_;
    } while (*at_ == ' ' || *at_ == '\t');
    return true;
  }

  /// Reads an index that counts from 1, and stores it counted from 0.
  bool take_index(std::int64_t extent, std::int32_t& index) {
    std::uint64_t number = take_first_digits();
    const char* const first = at_;
    for (unsigned digit = 0; (digit = static_cast<unsigned>(*at_ - '0')) < 10; ++at_) {
      number = (number * 10) + digit;
    }
    index = static_cast<std::int32_t>(number - 1);
    return at_ - first <= 10 && number - 1 < static_cast<std::uint64_t>(extent);
  }

  /// Reads the blanks before a number, and the number.
  template <class Number> bool take_number(Number& number) {
    if constexpr (std::is_arithmetic_v<Number> && !std::is_same_v<Number, bool>) {
      if (take_blanks()) {
        const auto [stop, error] = parse(number);
        at_ = stop;
        return error == std::errc{} && std::isfinite(number); // Some parsers overflow quietly.
      }
    }
    return false;
  }

  bool take_line_end() {
    if (*at_ != '\n') {
      take_blanks();
      at_ += *at_ == '\r' ? 1 : 0;
    }
    return *at_++ == '\n';
  }

private:
  template <class Number> auto parse(Number& number) const {
    if constexpr (std::is_floating_point_v<Number>) {
      return fast_float::from_chars(at_, end_, number);
    } else {
      return std::from_chars(at_, end_, number);
    }
  }

  // Reads up to seven digits as one 64-bit word, since a loop would mispredict their count.
  std::uint64_t take_first_digits() {
    if (std::endian::native != std::endian::little || end_ - at_ < 8) {
      return 0;
    }
    constexpr std::uint64_t each_byte = 0x0101'0101'0101'0101;
    std::uint64_t word = 0;
    std::memcpy(&word, at_, sizeof word);
    word ^= '0' * each_byte;
    const std::uint64_t are_above_nine = (word | (word + (0x76 * each_byte))) & (0x80 * each_byte);
    const int count = std::countr_zero(are_above_nine | (std::uint64_t{1} << 63U)) / 8;
    at_ += count;
    word = word << 8U << (56 - (8 * count));
    word = ((word * 10) + (word >> 8U)) & 0x00FF'00FF'00FF'00FF;
    word = ((word * 100) + (word >> 16U)) & 0x0000'FFFF'0000'FFFF;
    return ((word * 10'000) + (word >> 32U)) & 0xFFFF'FFFF;
  }

  const char* at_;
  const char* end_;
};

} // namespace spardial::io
