// Splitting lines into words.
#pragma once

#include "io/text/line_reader.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string_view>

namespace spardial::io {

/// Whether a byte separates words. 0x1a counts, since it ends a text under DOS.
constexpr bool is_blank(char byte) {
  return static_cast<unsigned char>(byte) <= ' ' &&
         (byte == ' ' || byte == '\t' || byte == '\f' || byte == '\v' || byte == '\x1a');
}

constexpr bool starts_comment(char byte) { return byte == '%' || byte == '#'; }

/// Whether a text starts with an error that a spreadsheet writes in place of a value. Such an error
/// starts no comment.
inline bool starts_with_spreadsheet_error(std::string_view text) {
  constexpr std::array errors{"#N/A",   "#REF!",   "#VALUE!", "#DIV/0!", "#NAME?",   "#NUM!",
                              "#NULL!", "#SPILL!", "#CALC!",  "#ERROR!", "#NV",      "#N/D",
                              "#N/B",   "#WERT!",  "#BEZUG!", "#ZAHL!",  "#VALEUR!", "#VALOR!"};
  if (!text.starts_with('#')) {
    return false;
  }
  const std::string_view word = text.substr(0, text.find_first_of(" \t,;|"));
  return std::ranges::find(errors, word) != errors.end();
}

inline bool is_comment(std::string_view text) {
  return !text.empty() && starts_comment(text.front()) && !starts_with_spreadsheet_error(text);
}

inline std::string_view without_comment_sign(std::string_view line) {
  return line.substr(std::min(line.find_first_not_of("#% \t\""), line.size()));
}

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && is_blank(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

/// Lowers an ASCII letter. std::tolower would depend on the locale.
constexpr char lower_case(char byte) {
  return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
}

/// Whether a word is the lower-case `keyword`, in any case.
inline bool spells(std::string_view word, std::string_view keyword) {
  return std::ranges::equal(word, keyword, {}, lower_case);
}

/// Counts the words of a line, and stores as many as fit. A word that starts with % or # begins a
/// comment, which runs to the end of the line.
inline std::size_t split_words(std::string_view line, std::span<std::string_view> words) {
  const char* next = line.data();
  const char* const end = next + line.size();
  for (std::size_t count = 0;; ++count) {
    while (next != end && is_blank(*next)) {
      ++next;
    }
    if (next == end || is_comment({next, end})) {
      return count;
    }
    const char* const first = next;
    while (next != end && !is_blank(*next)) {
      ++next;
    }
    if (count < words.size()) {
      words[count] = {first, next};
    }
  }
}

/// Splits the next line that is neither blank nor a comment. Returns 0 at the end of the file.
inline std::size_t read_words(LineReader& lines, std::span<std::string_view> words) {
  while (lines.advance()) {
    if (const std::size_t count = split_words(lines.line(), words); count > 0) {
      return count;
    }
  }
  return 0;
}

} // namespace spardial::io
