#include "io/edge_table.hpp"

#include "io/caller.hpp"
#include "io/cells.hpp"
#include "io/number_parsing.hpp"
#include "io/words.hpp"

#include <fmt/format.h>

#include <algorithm>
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
    return parse_plainly(words[word], sizes[size]);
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
  TableSample(LineReader& lines, char stated_separator) : separator(stated_separator) {
    const auto& ahead = lines.peek(sampled_lines);
    std::map<char, int> votes;
    for (const std::string& line : ahead) {
      const char vote = is_table_comment(line) ? '\0' : separator_of(line);
      if (stated_separator == 0 && vote != 0 && ++votes[vote] >= votes[separator]) {
        separator = vote;
      }
    }
    split(lines, separator == 0 ? ' ' : separator);
  }

  void split(LineReader& lines, char by) {
    separator = by;
    rows.clear();
    places.clear();
    for (std::size_t place = 0; const std::string& line : lines.peek(sampled_lines)) {
      TableRow row;
      if (!is_table_comment(line) && split_cells(line, separator, row) && !row.empty()) {
        rows.push_back(std::move(row));
        places.push_back(place);
      }
      ++place;
    }
  }

  [[nodiscard]] bool has_gap_below(std::size_t row) const {
    return row + 1 < rows.size() && places[row + 1] > places[row] + 1;
  }

  char separator;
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

struct TableStart {
  std::size_t first_edge = 0;
  /// Then they are the row above the first edge.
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
    return numbers_in(std::span(row).first(std::min(cells, row.size()))) > 0;
  };
  for (std::size_t row = 0; row < rows.size(); ++row) {
    // Between blanks, a title such as "Links from page to page" has the words of headings.
    const bool is_prose = sample.separator == ' ' && row + 1 < rows.size() &&
                          rows[row].size() > rows[row + 1].size() &&
                          (sample.has_gap_below(row) || numbers_in(rows[row + 1]) == 0);
    if ((is_numbered_heading(rows[row]) ||
         (numbers_in(rows[row]) == 0 && !is_prose && names_both_nodes(rows[row], options))) &&
        (!has_names || has_only_titles_above(row))) {
      return {row + 1, true};
    }
    if (numbers_in(rows[row]) > 1 && rows[row].size() >= rows.back().size()) {
      break;
    }
  }
  // A title may hold a year, but then an empty line and a row without numbers follow it.
  std::size_t first = 0;
  while (first + 1 < rows.size() && numbers_in(rows[first]) < std::ssize(rows[first]) &&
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
    return {first};
  }
  if (data < rows.size() && has_only_titles_above(data - 1)) {
    const std::size_t width = rows[data - 1].size();
    const bool fits = width > 1 && (sample.separator != ' ' || width <= rows[data].size());
    return {data, fits, fits && has_names};
  }
  // NetworkX writes names between blanks, and never headings.
  return {first, false, has_names && sample.separator != ' '};
}

/// Tabs only align the columns, unless a cell may hold a space or be empty.
bool tabs_are_blanks(const TableSample& sample, const TableStart& start) {
  if (sample.separator != '\t' || start.first_edge >= sample.rows.size()) {
    return false;
  }
  const auto is_empty = [](const Cell& cell) { return cell.text.empty(); };
  if (start.has_headings) {
    const TableRow& headings = sample.rows[start.first_edge - 1];
    return headings.size() < 2 || std::any_of(headings.begin() + 1, headings.end(), is_empty);
  }
  return std::ranges::all_of(sample.rows[start.first_edge],
                             [](const Cell& cell) {
                               return cell.text.find_first_not_of("0123456789+-.eEdD ") ==
                                      std::string_view::npos;
                             }) ||
         sample.rows[start.first_edge].size() < 2;
}

} // namespace

bool is_table_comment(std::string_view line) {
  line = trimmed(line);
  return is_comment(line.substr(line.starts_with("\"# ") || line.starts_with("\"% ") ? 1 : 0));
}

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
      last_comment = without_comment_sign(lines.line());
      if (spells(std::string_view(last_comment).substr(0, 12), "matrixmarket")) {
        // Its size line would pass for an edge.
        lines.fail(fmt::format("this is a Matrix Market file; use {}",
                               in_callers_terms("read_matrix_market", "--from mtx")));
      }
      read_graph_comment(lines.line(), table.comments);
    }
  };
  char stated_separator = 0;
  while (!lines.peek(1).empty()) {
    const std::string_view line = lines.peek(1).front();
    if (line.starts_with("sep=") && line.size() > 4) { // A hint for spreadsheets.
      stated_separator = line[4];
    } else if (!trimmed(line).empty() && !is_table_comment(line)) {
      break;
    }
    skip_line();
  }

  TableSample sample(lines, stated_separator);
  TableStart start = find_table_start(sample, options);
  if (tabs_are_blanks(sample, start)) {
    sample.split(lines, ' ');
    start = find_table_start(sample, options);
  }
  table.separator = sample.separator;
  const auto edges = std::span<const TableRow>(sample.rows).subspan(start.first_edge);
  const std::size_t top = start.first_edge - (start.has_headings ? 1 : 0);
  const std::size_t top_place = sample.rows.empty() ? 0 : sample.places[top];
  const std::int64_t top_line = lines.line_number() + 1 + static_cast<std::int64_t>(top_place);
  TableRow headings;
  if (start.has_headings) {
    headings = sample.rows[top];
  } else if (!split_cells(last_comment, separator_of(last_comment), headings) || edges.empty() ||
             headings.size() != edges[0].size() || !names_both_nodes(headings, options) ||
             options.has_headings == false) {
    // SNAP and NumPy write their headings as the last comment.
    headings.clear();
  }
  table.columns = choose_columns(headings, edges, options, lines, top_line);
  for (const TableRow& edge : edges) {
    if (table.columns.weight && *table.columns.weight < edge.size()) {
      table.weights.learn(edge[*table.columns.weight].text);
    }
  }
  if (start.is_guess) {
    table.doubtful_line = top_line;
    for (const Cell& cell : sample.rows[top] | std::views::take(2)) {
      table.doubtful_names.push_back(unescaped(cell));
    }
  }
  for (std::size_t left = top_place + (start.has_headings ? 1 : 0); left > 0; --left) {
    skip_line();
  }
  return table;
}

} // namespace spardial::io
