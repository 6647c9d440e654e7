// The notation in which programs and code are stored. A value is a word, a list `[a b]`, or a
// record `{name=a other=b}`, all on one line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace spardial::detail {

/// A parsed value, which points into its text.
struct Notation {
  enum class Kind : char { word, list, record };

  Kind kind = Kind::word;
  /// The name that the value has as a record's field.
  std::string_view name;
  std::string_view word;
  std::vector<Notation> items;
};

/// Throws ParseError.
Notation parse_notation(std::string_view text);

/// Any text but the empty one as a word: a byte that means something in the notation becomes %XX.
std::string escape_word(std::string_view text);
std::string unescape_word(std::string_view word);

std::string to_hexadecimal(std::string_view bytes);
std::string from_hexadecimal(std::string_view digits);

} // namespace spardial::detail
