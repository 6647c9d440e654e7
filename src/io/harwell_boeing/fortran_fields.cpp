#include "io/harwell_boeing/fortran_fields.hpp"

#include "io/text/words.hpp"
#include "support/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace spardial::io {

namespace {

/// A minus sign behind an exponent's digits starts the next number, whatever the stated width.
std::vector<std::string_view> parted_behind_exponents(const std::vector<std::string_view>& words) {
  std::vector<std::string_view> numbers;
  for (std::string_view word : words) {
    while (!word.empty()) {
      const std::size_t letter = std::min(word.find_first_of("EeDd"), word.size());
      numbers.push_back(word.substr(0, word.find('-', letter + 2)));
      word.remove_prefix(numbers.back().size());
    }
  }
  return numbers;
}

} // namespace

FortranFormat::FortranFormat(std::string_view text, const LineReader& lines) {
  char kind = 0;
  char previous = 0;
  int gap = 0;
  for (const char *next = text.data(), *end = next + text.size(); next != end;) {
    int number = 0;
    const char* const stop = std::from_chars(next, end, number).ptr;
    if (stop == next) {
      const char letter = lower_case(*next++);
      kind = kind == 0 && std::string_view("iedfg").find(letter) != std::string_view::npos ? letter
                                                                                           : kind;
      previous = is_blank(letter) ? previous : letter;
      continue;
    }
    next = stop;
    const char following = next == end ? ' ' : lower_case(*next);
    if (following == 'p') {
      scale = number;
    } else if (following == 'x') {
      gap = number;
    } else if (kind == 0) {
      per_line = number;
    } else if (previous == '.') {
      decimals = kind == 'f' ? number : 0;
    } else if (width == 0) {
      width = number;
    }
  }
  constexpr int max_count = 10'000;
  if (per_line < 1 || width < 1 || gap < 0 || decimals < 0 || scale < -max_count ||
      std::max({per_line, width, gap, decimals, scale}) > max_count) {
    lines.fail(
        fmt::format("the Fortran format {} is not understood; write one like (16I5) or (4E20.12)",
                    excerpt(text)));
  }
  width += gap;
  scale = kind == 'i' ? 0 : scale;
}

std::string_view FortranFields::next() {
  while (taken_ == fields_.size()) {
    split_line();
  }
  --left_;
  // Old compilers print a blank for the plus sign of an exponent.
  number_.clear();
  for (const char byte : fields_[taken_++]) {
    if (!is_blank(byte)) {
      number_ += byte;
    }
  }
  const int shift = format_.scale + (number_.find('.') == std::string::npos ? format_.decimals : 0);
  if (shift != 0 && !number_.empty() &&
      number_.find_first_not_of("0123456789.", 1) == std::string::npos) {
    number_ += fmt::format("e{}", -shift);
  }
  return number_;
}

/// Numbers may touch each other, but some writers also ignore the widths that they state.
void FortranFields::split_line() {
  if (!lines_.advance()) {
    lines_.fail(fmt::format("the file ends while {} {} are still due; if it is not cut short, "
                            "correct the header",
                            left_, role_));
  }
  const std::string_view line = lines_.line();
  const auto width = static_cast<std::size_t>(format_.width);
  const auto due = static_cast<std::size_t>(std::min<std::uint64_t>(left_, format_.per_line));
  taken_ = 0;
  fields_.resize(split_words(line, {}));
  split_words(line, fields_);
  if (fields_.size() < due) {
    fields_ = parted_behind_exponents(fields_);
  }
  const auto ends_in_exponent_letter = [](std::string_view word) {
    return word.ends_with('E') || word.ends_with('D');
  };
  if (fields_.empty() ||
      (fields_.size() == due && std::ranges::none_of(fields_, ends_in_exponent_letter))) {
    return;
  }
  const std::size_t length = fields_.back().data() + fields_.back().size() - line.data();
  // A card has 80 columns, of which the last may hold its serial number.
  const bool has_serial = length <= 80 && format_.per_line * width <= 72 && length > 72;
  if (length <= (due - 1) * width || (length > due * width && !has_serial)) {
    lines_.fail(
        fmt::format("{} does not hold {} {} of {} characters each; correct the line or the header",
                    excerpt(line), due, role_, width));
  }
  fields_.resize(due);
  for (std::size_t k = 0; k < due; ++k) {
    fields_[k] = line.substr(k * width, width);
  }
}

} // namespace spardial::io
