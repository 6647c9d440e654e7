// The cells of a table's line, as spreadsheets and data frames write them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace spardial::io {

struct Cell {
  /// The text without the blanks and quotes around it. A quote inside is still doubled or escaped.
  std::string_view text;
  bool is_quoted = false;
};

/// Splits a line, and returns false if a quote is left open. A separator of ' ' stands for any run
/// of blanks. Trailing empty cells and comments are dropped. A Python dictionary is one cell.
bool split_cells(std::string_view line, char separator, std::vector<Cell>& cells);

/// The separator that this line suggests, or 0 if it has one cell.
[[nodiscard]] char separator_of(std::string_view line);

/// Returns a cell's text with its quotes unescaped. A no-break space becomes an ordinary one, since
/// two names that look alike must not be two nodes.
[[nodiscard]] std::string unescaped(const Cell& cell);

/// Whether a cell is written in digits, with any sign, marks and exponent.
[[nodiscard]] bool looks_like_number(std::string_view text);

/// Whether digits and marks form a date, such as 2024-01 or 31-01-2024.
[[nodiscard]] bool looks_like_date(std::string_view text);

} // namespace spardial::io
