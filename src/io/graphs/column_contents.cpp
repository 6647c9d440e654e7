#include "io/graphs/column_contents.hpp"

#include "io/graphs/edge_comments.hpp"
#include "io/text/number_parsing.hpp"

#include <algorithm>
#include <string_view>

namespace spardial::io {

ColumnContents contents_of_column(std::span<const std::vector<Cell>> rows, std::size_t column) {
  ColumnContents contents{.rises = rows.size() > 1, .counts_rows = true, .may_be_times = true};
  std::int64_t previous = -1;
  for (const std::vector<Cell>& row : rows) {
    const Cell cell = column < row.size() ? row[column] : Cell{};
    const std::string_view text = cell.text;
    std::int64_t number = 0;
    const bool is_whole = !text.empty() && try_parse(text, number);
    const bool is_number = (looks_like_number(text) && !looks_like_date(text)) ||
                           (text.starts_with('{') && text.find("weight") != std::string_view::npos);
    if (!text.empty() && !marks_missing_value(text) && !is_spreadsheet_mark(cell)) {
      contents.kind = std::max(contents.kind, is_whole    ? CellKind::whole
                                              : is_number ? CellKind::fraction
                                                          : CellKind::text);
    }
    contents.has_numbers = contents.has_numbers || is_number;
    const bool rises = is_whole && number > previous;
    contents.rises = contents.rises && rises;
    contents.counts_rows =
        contents.counts_rows && rises && number - 1 <= std::max<std::int64_t>(previous, 0);
    contents.may_be_times =
        contents.may_be_times && is_whole && (text.size() == 10 || text.size() == 13);
    previous = number;
  }
  return contents;
}

} // namespace spardial::io
