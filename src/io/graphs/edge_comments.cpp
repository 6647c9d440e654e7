#include "io/graphs/edge_comments.hpp"

#include "io/graphs/edge_columns.hpp"
#include "io/text/words.hpp"
#include "support/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>

namespace spardial::io {

bool marks_missing_value(std::string_view text) {
  constexpr std::array marks{"na", "n/a", "nan", "<na>", "null", "none", "\\n", "-", "?"};
  return std::ranges::any_of(marks, [&](std::string_view mark) { return spells(text, mark); });
}

bool is_spreadsheet_mark(const Cell& cell) {
  const std::string_view text = cell.text;
  if (!text.starts_with('#') || text.size() < 3) {
    return false;
  }
  const bool is_shouted = std::ranges::none_of(
      text, [](char byte) { return is_blank(byte) || (byte >= 'a' && byte <= 'z'); });
  const bool is_short_pair = text.size() <= 6 && text.find('/') != std::string_view::npos;
  return starts_with_spreadsheet_error(text) ||
         (!cell.is_quoted && is_shouted &&
          (text.find_first_not_of('#') == std::string_view::npos || is_short_pair ||
           text.ends_with('!') || text.ends_with('?')));
}

bool is_table_comment(std::string_view line) {
  line = trimmed(line);
  if (!is_comment(line.substr(line.starts_with("\"# ") || line.starts_with("\"% ") ? 1 : 0))) {
    return false;
  }
  const std::size_t end = line.find_first_of("\t,;|");
  TableRow cells;
  return end == std::string_view::npos || !split_cells(line, line[end], cells) ||
         cells.size() < 2 || !is_spreadsheet_mark(cells[0]) ||
         !(looks_like_number(cells[1].text) || is_spreadsheet_mark(cells[1]));
}

LineKind kind_of_line(std::string_view line, const RowShape& shape) {
  if (!is_table_comment(line)) {
    return LineKind::row;
  }
  line = trimmed(line);
  const std::size_t signs = line.find_first_not_of("#%");
  if (signs == 0 || signs == std::string_view::npos || line[signs] == ' ' ||
      (signs < 3 && (is_blank(line[signs]) || line[signs] == shape.separator))) {
    return LineKind::comment;
  }
  // Without their signs, later cells do not end the line as comments.
  std::string text(line);
  std::ranges::replace_if(text, starts_comment, '_');
  TableRow cells;
  if (!split_cells(text, shape.separator, cells) || cells.size() < 2 ||
      cells.size() > shape.width) {
    return LineKind::comment;
  }
  // Headings and labels may be commented out, as in "#source,target" and "#Nodes: 5".
  const bool has_second_sign = cells[1].text.starts_with('_');
  if (!has_second_sign &&
      (cells[0].text.ends_with(':') || names_both_nodes(cells, {}, HeadingMatch::whole))) {
    return LineKind::comment;
  }
  if (shape.separator == ' ') {
    return shape.has_names && cells.size() == shape.width ? LineKind::doubtful : LineKind::comment;
  }
  const bool has_number = looks_like_number(cells[1].text);
  if (has_number && looks_like_number(cells[0].text.substr(signs))) {
    // This is how an edge is commented out, but "#5" may also be a name or an edge's id.
    return shape.has_names || !shape.starts_with_node ? LineKind::doubtful : LineKind::comment;
  }
  if (shape.has_names) {
    const bool is_prose = line.find(std::string{shape.separator, ' '}) != std::string_view::npos;
    return is_prose ? LineKind::doubtful : LineKind::row;
  }
  const bool is_tag = line[0] == '#' && cells[0].text.find(' ') == std::string_view::npos;
  return is_tag && (has_number || has_second_sign) ? LineKind::row : LineKind::comment;
}

void fail_on_doubtful_comment(const LineReader& lines) {
  lines.fail(fmt::format("{} may be a comment or an edge; put a space after a comment's sign, or "
                         "quotes around a cell that starts with one",
                         excerpt(lines.line())));
}

} // namespace spardial::io
