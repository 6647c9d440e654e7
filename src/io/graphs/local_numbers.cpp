#include "io/graphs/local_numbers.hpp"

#include "support/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace spardial::io {
namespace {

/// Returns a number as C writes it, if it has this decimal mark and any groups have three digits.
std::optional<std::string> with_decimal_mark(std::string_view text, char mark) {
  std::string number;
  const auto take_digits = [&] {
    const std::size_t count = std::min(text.find_first_not_of("0123456789"), text.size());
    number += text.substr(0, count);
    text.remove_prefix(count);
    return count;
  };
  const auto take_group_mark = [&] {
    for (const std::string_view group :
         {mark == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f", "\u2019"}) {
      if (text.starts_with(group)) {
        text.remove_prefix(group.size());
        return true;
      }
    }
    return false;
  };
  if (constexpr std::string_view minus = "\u2212"; text.starts_with(minus)) {
    number += '-';
    text.remove_prefix(minus.size());
  } else if (text.starts_with('-') || text.starts_with('+')) {
    number += text.front();
    text.remove_prefix(1);
  }
  const bool starts_with_zero = text.starts_with('0');
  const std::size_t leading = take_digits();
  while (take_group_mark()) {
    if (starts_with_zero || leading == 0 || leading > 3 || take_digits() != 3) {
      return std::nullopt;
    }
  }
  if (text.starts_with(mark)) {
    number += '.';
    text.remove_prefix(1);
    take_digits();
  }
  if (text.find_first_not_of("0123456789eEdD+-") != std::string_view::npos) {
    return std::nullopt;
  }
  return number.append(text);
}

} // namespace

void LocalNumbers::learn(std::string_view text) {
  if (decimal_mark_ == 0 && text.find_first_of(".,") != std::string_view::npos) {
    const bool has_point = with_decimal_mark(text, '.').has_value();
    if (has_point != with_decimal_mark(text, ',').has_value()) {
      decimal_mark_ = has_point ? '.' : ',';
    }
  }
}

std::string_view LocalNumbers::normalize(std::string_view text, const LineReader& lines) {
  learn(text);
  const auto is_usual = [](char byte) { return (byte > ',' && byte <= 'z') || byte == '+'; };
  if (decimal_mark_ != ',' && std::ranges::all_of(text, is_usual)) {
    has_guessed_point_ =
        has_guessed_point_ || (decimal_mark_ == 0 && text.find('.') != std::string_view::npos);
    return text;
  }
  const std::optional<std::string> number =
      with_decimal_mark(text, decimal_mark_ == ',' ? ',' : '.');
  if (number && decimal_mark_ == 0 && text.find(',') != std::string_view::npos) {
    lines.fail(fmt::format("{} may have a decimal comma or a thousands separator; write it with a "
                           "decimal point, or without the comma",
                           excerpt(text)));
  }
  if (decimal_mark_ == ',' && (has_guessed_point_ || (!number && with_decimal_mark(text, '.')))) {
    lines.fail(fmt::format("at {}, the column has both decimal commas and points; write all its "
                           "numbers with a decimal point",
                           excerpt(text)));
  }
  if (!number) {
    return text;
  }
  number_ = *number;
  return number_;
}

} // namespace spardial::io
