// Numbers with a decimal comma or with groups of three digits, as spreadsheets show them.
#pragma once

#include "io/text/line_reader.hpp"

#include <string>
#include <string_view>

namespace spardial::io {

/// The numbers of one column, which share a decimal mark.
class LocalNumbers {
public:
  explicit LocalNumbers(char decimal_mark = 0) : decimal_mark_(decimal_mark) {}

  /// Takes the decimal mark from a number that can be read in only one way.
  void learn(std::string_view text);

  /// The number as C writes it, valid until the next call. Any other text is returned as it is.
  /// Throws ParseError for a number such as 1,250 if the column does not settle its meaning.
  std::string_view normalize(std::string_view text, const LineReader& lines);

private:
  char decimal_mark_;
  bool has_guessed_point_ = false;
  std::string number_;
};

} // namespace spardial::io
