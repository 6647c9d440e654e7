#include "io/graphs/edge_table.hpp"

#include "io/graphs/cells.hpp"
#include "io/graphs/column_contents.hpp"
#include "io/graphs/edge_comments.hpp"
#include "io/graphs/edge_headings.hpp"
#include "io/text/number_parsing.hpp"
#include "io/text/words.hpp"
#include "support/caller.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <optional>
#include <ranges>

namespace spardial::io {
namespace {

constexpr std::size_t sampled_lines = 200;

/// SNAP writes "# Undirected graph: NAME" and "# Nodes: 5 Edges: 8". KONECT writes
/// "% sym unweighted" and then "% edges sources targets".
void read_graph_comment(std::string_view line, GraphComments& comments) {
  std::string text(without_comment_sign(line));
  std::ranges::replace_if(
      text, [](char byte) { return byte == ',' || byte == ';' || byte == '"'; }, ' ');
  std::array<std::string_view, 4> words;
  const std::size_t count = split_words(text, words);
  std::array<std::int64_t, 3> sizes{};
  const auto has_size = [&](std::size_t word, std::size_t size) {
    return try_parse(words[word], sizes[size]);
  };
  if (count <= 2 && trimmed(line).starts_with('%') &&
      (spells(words[0], "sym") || spells(words[0], "asym") || spells(words[0], "bip"))) {
    comments.is_konect = true;
    comments.is_undirected = spells(words[0], "sym");
    comments.is_bipartite = spells(words[0], "bip");
    comments.is_multigraph =
        words[1] == "positive" || words[1] == "dynamic" || words[1].starts_with("multi");
  } else if (spells(words[0], "undirected")) {
    comments.is_undirected = true;
  } else if (spells(words[0], "nodes:") && spells(words[2], "edges:") && has_size(1, 1) &&
             has_size(3, 0)) {
    comments.edges = sizes[0];
    comments.nodes = {sizes[1], sizes[1]};
  } else if (comments.is_konect && count == 3 && has_size(0, 0) && has_size(1, 1) &&
             has_size(2, 2)) {
    comments.edges = sizes[0];
    comments.nodes = {sizes[1], sizes[2]};
  }
}

/// The first rows of a table, without comments and empty lines.
struct TableSample {
  TableSample(LineReader& lines, char stated_separator, bool takes_names)
      : separator(stated_separator), has_names(takes_names) {
    const auto& ahead = lines.peek(sampled_lines);
    std::map<char, int> votes;
    for (const std::string& line : ahead) {
      const char vote = is_table_comment(line) ? '\0' : separator_of(line);
      if (stated_separator == 0 && vote != 0 && ++votes[vote] >= votes[separator]) {
        separator = vote;
      }
    }
    // Every row may start with a name such as #tag.
    split(lines, separator != 0                ? separator
                 : has_names && !ahead.empty() ? separator_of(ahead.back())
                                               : ' ');
  }

  void split(LineReader& lines, char by) {
    separator = by == 0 ? ' ' : by;
    shape = {separator, 0, has_names};
    TableRow cells;
    for (const std::string& line : lines.peek(sampled_lines)) {
      if (!is_table_comment(line) && split_cells(line, separator, cells)) {
        shape.width = std::max(shape.width, cells.size());
      }
    }
    if (shape.width == 0 && separator != ' ') {
      shape.width = std::numeric_limits<std::size_t>::max();
    }
    rows.clear();
    places.clear();
    for (std::size_t place = 0; const std::string& line : lines.peek(sampled_lines)) {
      TableRow row;
      if (is_row(line) && split_cells(line, separator, row) && !row.empty()) {
        rows.push_back(std::move(row));
        places.push_back(place);
      }
      ++place;
    }
  }

  [[nodiscard]] bool is_row(std::string_view line) const {
    return has_names ? kind_of_line(line, shape) == LineKind::row : !is_table_comment(line);
  }

  [[nodiscard]] bool has_gap_below(std::size_t row) const {
    return row + 1 < rows.size() && places[row + 1] > places[row] + 1;
  }

  char separator;
  bool has_names;
  RowShape shape;
  std::vector<TableRow> rows;
  /// The index of each row among the lines that were peeked at.
  std::vector<std::size_t> places;
};

std::ptrdiff_t numbers_in(std::span<const Cell> row) {
  return std::ranges::count_if(row, looks_like_number, &Cell::text);
}

/// pandas heads unnamed columns with their numbers, and its index with nothing.
bool is_numbered_heading(const TableRow& row) {
  return row.size() > 2 && row[0].text.empty() && row[1].text == "0" && row[2].text == "1";
}

/// No headings hold a dictionary, or nothing but marks of missing values.
bool is_certainly_edge(const TableRow& row) {
  return row.back().text.starts_with('{') || std::ranges::all_of(row, [](const Cell& cell) {
           return cell.text.empty() || marks_missing_value(cell.text) || is_spreadsheet_mark(cell);
         });
}

/// "u v" heads columns, unless the nodes below are letters too.
bool has_lettered_node(const TableRow& row) {
  return std::ranges::any_of(row | std::views::take(2), [](const Cell& cell) {
    return cell.text.size() == 1 && !looks_like_number(cell.text);
  });
}

struct TableStart {
  std::size_t first_edge = 0;
  /// Whether the row above the first edge holds headings.
  bool has_headings = false;
  bool is_guess = false;
};

TableStart find_table_start(const TableSample& sample, const EdgeListOptions& options) {
  const std::vector<TableRow>& rows = sample.rows;
  if (rows.empty() || options.has_headings == false) {
    return {};
  }
  const bool has_names = options.node_names != nullptr;
  // A title differs in width from what follows, or an empty line sets it off.
  const auto is_title = [&](std::size_t row, std::size_t below) {
    return rows[row].size() == 1 || rows[row].size() != rows[below].size() ||
           sample.has_gap_below(row);
  };
  const auto has_only_titles_above = [&](std::size_t below) {
    return std::ranges::all_of(std::views::iota(std::size_t{0}, below),
                               [&](std::size_t row) { return is_title(row, below); });
  };
  const auto has_data = [&](const TableRow& row) {
    const std::size_t cells =
        sample.separator != ' ' || row.size() == rows.back().size() ? row.size() : 2;
    return is_certainly_edge(row) ||
           numbers_in(std::span(row).first(std::min(cells, row.size()))) > 0;
  };
  for (std::size_t row = 0; row < rows.size(); ++row) {
    // Between blanks, a title such as "Links from page to page" has the words of headings.
    const bool is_prose = sample.separator == ' ' && row + 1 < rows.size() &&
                          rows[row].size() > rows[row + 1].size() &&
                          (sample.has_gap_below(row) || numbers_in(rows[row + 1]) == 0);
    const bool is_lettered = has_names && options.has_headings != true && row + 1 < rows.size() &&
                             has_lettered_node(rows[row]) && has_lettered_node(rows[row + 1]);
    const bool is_numbered = is_numbered_heading(rows[row]);
    if ((is_numbered || (numbers_in(rows[row]) == 0 && !is_prose && !is_lettered &&
                         !is_certainly_edge(rows[row]) && names_both_nodes(rows[row], options))) &&
        (!has_names || has_only_titles_above(row))) {
      const bool is_sure =
          !has_names || is_numbered || options.has_headings == true ||
          (sample.separator != ' ' && names_both_nodes(rows[row], options, HeadingMatch::whole));
      return {row + 1, true, !is_sure};
    }
    if (numbers_in(rows[row]) > 1 && rows[row].size() >= rows.back().size()) {
      break;
    }
  }
  // A title may hold a year, but then an empty line and a row without numbers follow it.
  std::size_t first = 0;
  while (first + 1 < rows.size() && !is_certainly_edge(rows[first]) &&
         numbers_in(rows[first]) < std::ssize(rows[first]) &&
         (rows[first].size() == 1 ||
          (sample.has_gap_below(first) && rows[first].size() != rows.back().size()))) {
    ++first;
  }
  if (options.has_headings == true) {
    return {first + 1, true};
  }
  const auto data = static_cast<std::size_t>(
      std::find_if(rows.begin() + static_cast<std::ptrdiff_t>(first), rows.end(), has_data) -
      rows.begin());
  if (data == first) {
    return {first, false, has_names && is_comment(rows[first][0].text)};
  }
  if (data < rows.size() && has_only_titles_above(data - 1)) {
    const std::size_t width = rows[data - 1].size();
    const bool fits = width > 1 && (sample.separator != ' ' || width <= rows[data].size());
    return {data, fits, fits && has_names};
  }
  return {first, false, has_names};
}

/// Where a row's cells start on a screen with a tab stop in every eighth column.
std::vector<std::size_t> tab_stops_of(const TableRow& row) {
  std::vector<std::size_t> stops;
  for (std::size_t stop = 0; const Cell& cell : row) {
    if (!cell.text.empty()) {
      stops.push_back(stop);
    }
    stop += 1 + (cell.text.size() / 8);
  }
  return stops;
}

/// Two tabs enclose an empty cell, unless the rows show that tabs only align the columns.
bool tabs_are_blanks(const TableSample& sample, const TableStart& start) {
  if (sample.separator != '\t' || start.first_edge >= sample.rows.size()) {
    return false;
  }
  const auto is_empty = [](const Cell& cell) { return cell.text.empty(); };
  if (start.has_headings) {
    const TableRow& headings = sample.rows[start.first_edge - 1];
    return headings.size() < 2 || std::any_of(headings.begin() + 1, headings.end(), is_empty);
  }
  const auto edges = std::span(sample.rows).subspan(start.first_edge);
  const auto is_numeric = [](const Cell& cell) {
    return cell.text.find_first_not_of("0123456789+-.eEdD ") == std::string_view::npos;
  };
  const auto splits_at_blanks = [&](const TableRow& row) {
    return (row.size() > 2 && is_comment(row.back().text) && !is_spreadsheet_mark(row.back())) ||
           std::ranges::any_of(row, [&](const Cell& cell) {
             return is_numeric(cell) && cell.text.find(' ') != std::string_view::npos;
           });
  };
  const auto lacks_node = [&](const TableRow& row) {
    return std::ranges::any_of(row | std::views::take(2), is_empty);
  };
  const auto is_aligned = [&](const TableRow& row) {
    return tab_stops_of(row) == tab_stops_of(edges[0]);
  };
  return edges[0].size() < 2 ||
         (std::ranges::all_of(edges[0], is_numeric) &&
          (std::ranges::any_of(edges, splits_at_blanks) || std::ranges::all_of(edges, lacks_node) ||
           (std::ranges::any_of(edges, lacks_node) && std::ranges::all_of(edges, is_aligned))));
}

/// SNAP and NumPy write their headings as the last comment. A spreadsheet heads its count with #.
TableRow headings_in_comment(std::string_view comment, char separator,
                             std::span<const TableRow> edges, const EdgeListOptions& options) {
  TableRow row;
  if (edges.empty() || options.has_headings == false) {
    return row;
  }
  const auto fits = [&](std::string_view text, char by) {
    return split_cells(text, by, row) && row.size() == edges[0].size();
  };
  const auto starts_with_count = [&] {
    return row.size() > 2 && numbers_in(row) == 0 && Heading(row[0].text).numbers_edges();
  };
  const std::string_view text = without_comment_sign(comment);
  if ((fits(text, separator_of(text)) && (names_both_nodes(row, options) || starts_with_count())) ||
      (separator != ' ' && fits(comment, separator) && starts_with_count() &&
       contents_of_column(edges, 0).rises)) {
    return row;
  }
  return {};
}

/// Nothing above known headings is an edge, so only a table without them has a shape here.
RowShape shape_of_first_names(LineReader& lines, const EdgeListOptions& options) {
  if (options.node_names == nullptr) {
    return {};
  }
  const TableSample sample(lines, 0, true);
  const auto is_headings = [&](const TableRow& row) {
    return names_both_nodes(row, options, HeadingMatch::whole);
  };
  const auto first_row = std::ranges::find_if(
      sample.rows, [](const TableRow& row) { return !is_comment(row[0].text); });
  return options.has_headings != false && first_row != sample.rows.end() && is_headings(*first_row)
             ? RowShape{}
             : sample.shape;
}

bool has_needless_quotes(const TableRow& row, char separator) {
  return std::ranges::any_of(row, [separator](const Cell& cell) {
    return cell.is_quoted && !is_comment(cell.text) &&
           cell.text.find_first_of(std::string{separator, '"'}) == std::string_view::npos;
  });
}

} // namespace

bool is_marked_as_edge_list(LineReader& lines) {
  GraphComments comments;
  TableRow row;
  for (const std::string& line : lines.peek(sampled_lines)) {
    if (is_table_comment(line)) {
      read_graph_comment(line, comments);
    }
    const std::string_view text = without_comment_sign(line);
    if (split_cells(text, separator_of(text), row) &&
        (row.size() <= 3 || separator_of(text) != ' ') && names_both_nodes(row, {})) {
      return true;
    }
  }
  return comments.is_konect || comments.edges >= 0;
}

EdgeTable read_table_head(LineReader& lines, const EdgeListOptions& options) {
  EdgeTable table;
  std::string last_comment;
  const auto skip_line = [&] {
    lines.advance();
    if (is_table_comment(lines.line())) {
      last_comment = lines.line();
      if (spells(without_comment_sign(last_comment).substr(0, 12), "matrixmarket")) {
        // Its size line would pass for an edge.
        lines.fail(fmt::format("this is a Matrix Market file; use {}",
                               in_callers_terms("read_matrix_market", "--from mtx")));
      }
      read_graph_comment(lines.line(), table.comments);
    }
  };
  char stated_separator = 0;
  const RowShape shape = shape_of_first_names(lines, options);
  while (!lines.peek(1).empty()) {
    const std::string_view line = lines.peek(1).front();
    const LineKind kind = kind_of_line(line, shape);
    if (line.starts_with("sep=") && line.size() > 4) { // Spreadsheets take this hint.
      stated_separator = line[4];
    } else if (!trimmed(line).empty() && kind == LineKind::row) {
      break;
    }
    skip_line();
    if (kind == LineKind::doubtful && !table.comments.is_konect) {
      fail_on_doubtful_comment(lines);
    }
  }

  TableSample sample(lines, stated_separator, options.node_names != nullptr);
  TableStart start = find_table_start(sample, options);
  if (tabs_are_blanks(sample, start)) {
    sample.split(lines, ' ');
    start = find_table_start(sample, options);
  }
  table.separator = sample.separator;
  table.width = sample.shape.width;
  const auto edges = std::span<const TableRow>(sample.rows).subspan(start.first_edge);
  const std::size_t top = start.first_edge - (start.has_headings ? 1 : 0);
  const std::size_t top_place = sample.rows.empty() ? 0 : sample.places[top];
  const std::int64_t top_line = lines.line_number() + 1 + static_cast<std::int64_t>(top_place);
  const TableRow headings =
      start.has_headings ? sample.rows[top]
                         : headings_in_comment(last_comment, table.separator, edges, options);
  table.columns = choose_columns(headings, edges, options, lines, top_line);
  for (const TableRow& edge : edges) {
    table.quotes_text = table.quotes_text || has_needless_quotes(edge, table.separator);
    if (table.columns.weight && *table.columns.weight < edge.size()) {
      table.weights.learn(edge[*table.columns.weight].text);
    }
  }
  if (start.is_guess && start.has_headings == !headings.empty()) {
    table.doubtful_line = top_line;
    for (const std::size_t column : {table.columns.source, table.columns.target}) {
      if (start.has_headings && column < table.columns.headings.size()) {
        table.doubtful_names.push_back(table.columns.headings[column]);
      } else if (column < sample.rows[top].size()) {
        table.doubtful_names.push_back(unescaped(sample.rows[top][column]));
      }
    }
  }
  for (std::size_t left = top_place + (start.has_headings ? 1 : 0); left > 0; --left) {
    skip_line();
  }
  return table;
}

} // namespace spardial::io
