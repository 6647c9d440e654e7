// Which lines of an edge list are comments, although a name or a faulty cell may start with # or %.
#pragma once

#include "io/graphs/cells.hpp"
#include "io/text/line_reader.hpp"

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace spardial::io {

/// What the rows of a table look like.
struct RowShape {
  char separator = ' ';
  std::size_t width = 0;
  bool has_names = false;
  bool starts_with_node = true;
};

enum class LineKind : std::uint8_t { comment, row, doubtful };

/// Whether a line is a comment, judged without the rest of the table. A spreadsheet quotes a
/// comment that holds a comma.
[[nodiscard]] bool is_table_comment(std::string_view line);

/// Classifies a line. One that starts like a comment may still have the shape of a row.
[[nodiscard]] LineKind kind_of_line(std::string_view line, const RowShape& shape);

[[noreturn]] void fail_on_doubtful_comment(const LineReader& lines);

/// Whether a cell is a spreadsheet's error in any language, or the ##### of a narrow column.
[[nodiscard]] bool is_spreadsheet_mark(const Cell& cell);

/// Whether a cell is what R, pandas or a database writes for a missing value.
[[nodiscard]] bool marks_missing_value(std::string_view text);

} // namespace spardial::io
