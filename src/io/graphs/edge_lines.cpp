#include "io/graphs/edge_lines.hpp"

#include "io/graphs/edge_comments.hpp"
#include "io/text/number_parsing.hpp"
#include "io/text/words.hpp"
#include "support/caller.hpp"
#include "support/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace spardial::io {
namespace {

/// NetworkX writes an edge's attributes as in {'weight': 2.5}, and takes a missing weight as 1.
/// JSON has double quotes, which CSV doubles.
std::optional<std::string_view> weight_in_dictionary(std::string_view text) {
  for (const std::string_view key : {"'weight'", "\"\"weight\"\"", "\"weight\""}) {
    for (std::size_t at = text.find(key); at != std::string_view::npos;
         at = text.find(key, at + 1)) {
      std::string_view rest = trimmed(text.substr(at + key.size()));
      if (rest.starts_with(':')) {
        rest = rest.substr(1, rest.find_first_of(",})") - 1);
        // NumPy's scalars are printed as in np.float64(2.5).
        return trimmed(rest.substr(rest.find('(') + 1));
      }
    }
  }
  return std::nullopt;
}

std::string_view pattern_option() { return in_callers_terms("set .pattern", "use --unweighted"); }

} // namespace

EdgeLines::EdgeLines(LineReader& lines, const EdgeListOptions& options)
    : lines_(lines), options_(options), table_(read_table_head(lines, options)),
      width_(table_.columns.headings.size()) {}

bool EdgeLines::advance() {
  while (lines_.advance()) {
    if (split() && !repeats_headings()) {
      check_width();
      ++edges_found_;
      return true;
    }
  }
  check_count();
  return false;
}

/// Splits the current line into cells. Returns false for a comment or an empty line.
bool EdgeLines::split() {
  const std::string_view line = lines_.line();
  const bool has_names = options_.node_names != nullptr;
  const EdgeColumns& columns = table_.columns;
  const LineKind kind =
      kind_of_line(line, {table_.separator, width_ == 0 && has_names ? table_.width : width_,
                          has_names, columns.source == 0 || columns.target == 0});
  if (kind == LineKind::doubtful) {
    fail_on_doubtful_comment(lines_);
  }
  if (kind == LineKind::comment) {
    return false;
  }
  // A list of bare numbers may change from tabs to spaces.
  const bool has_spaces = table_.separator == '\t' && columns.headings.empty() && !has_names &&
                          line.find('\t') == std::string_view::npos;
  if (!split_cells(line, has_spaces ? ' ' : table_.separator, cells_)) {
    const std::int64_t start = lines_.line_number();
    joined_ = line;
    do {
      if (constexpr int max_lines = 1000; lines_.line_number() - start > max_lines ||
                                          joined_.size() > LineReader::max_line_length ||
                                          !lines_.advance()) {
        lines_.fail_at(start, "a quote is opened but not closed; close it, or remove it");
      }
      joined_.append("\n").append(lines_.line());
    } while (!split_cells(joined_, table_.separator, cells_));
  }
  return !cells_.empty();
}

/// Files that were joined end to end have their headings more than once.
bool EdgeLines::repeats_headings() const {
  return std::ranges::equal(cells_, table_.columns.headings, {}, &Cell::text);
}

void EdgeLines::check_width() {
  const std::size_t count = cells_.size();
  const bool has_headings = !table_.columns.headings.empty();
  width_ = width_ == 0 ? count : width_;
  const bool is_told = !options_.weight_column.empty() || !options_.target_column.empty();
  const bool is_loose = (options_.pattern && !has_headings) || table_.comments.is_konect;
  if (has_headings ? count <= width_ || options_.pattern
                   : count >= 2 && (is_loose || (count == width_ && (count <= 3 || is_told)))) {
    return;
  }
  for (std::size_t column = 0; column < std::min<std::size_t>(count, 3); ++column) {
    if (is_spreadsheet_mark(cells_[column])) {
      (void)cell(column, "cell");
    }
  }
  const std::string start = fmt::format("{} has {} {}, but", excerpt(lines_.line()), count,
                                        count == 1 ? "item" : "items");
  if (has_headings) {
    lines_.fail(fmt::format("{} there are {} headings; quote any cell that holds the separator, or "
                            "give each column a heading",
                            start, width_));
  }
  if (count != width_) {
    lines_.fail(fmt::format(
        "{} the first edge has {}; fill any empty cell, write all edges alike, and start any other "
        "line with #",
        start, width_));
  }
  lines_.fail(fmt::format(
      "{} an edge has two nodes and at most one value; {}", start,
      count < 2
          ? "start any other line with #"
          : in_callers_terms(
                "set .pattern to ignore all but the nodes, or choose the value with .weight_column",
                "use --unweighted to ignore all but the nodes, or choose the value with "
                "--weight-column")));
}

void EdgeLines::check_count() const {
  const GraphComments& comments = table_.comments;
  // Extra edges are no fault: some files count an edge once, and list it in both directions. In
  // KONECT's multigraphs, one line may stand for several edges.
  const bool lines_have_counts = comments.is_multigraph && width_ > 2;
  if (edges_found_ < comments.edges && !lines_have_counts) {
    lines_.fail(fmt::format("the file ends with {} edges promised but {} found; if it is not cut "
                            "short, correct or remove the comment that counts them",
                            comments.edges, edges_found_));
  }
  if (edges_found_ == 0 && comments.edges != 0 && table_.columns.headings.empty()) {
    lines_.fail("the file has no edges; write one on each line, as in '0 1'");
  }
}

std::string EdgeLines::describe(std::size_t column) const {
  const std::vector<std::string>& headings = table_.columns.headings;
  return column < headings.size()
             ? fmt::format("column {} ({})", column + 1, excerpt(headings[column]))
             : fmt::format("column {}", column + 1);
}

const Cell& EdgeLines::cell(std::size_t column, std::string_view role) const {
  const bool is_empty = column >= cells_.size() || cells_[column].text.empty();
  if (is_empty || is_spreadsheet_mark(cells_[column])) {
    lines_.fail(
        fmt::format("the {} in {} is {}; fill the cell{}", role, describe(column),
                    is_empty ? "empty" : excerpt(cells_[column].text) + ", a spreadsheet's error",
                    role == "weight" ? fmt::format(", or {} to make every edge 1", pattern_option())
                                     : ", or delete the line"));
  }
  return cells_[column];
}

std::int64_t EdgeLines::node_number(std::size_t end) {
  const std::size_t column = end == 0 ? table_.columns.source : table_.columns.target;
  const std::string_view text = cell(column, "node").text;
  std::int64_t number = 0;
  if (!try_parse(text, number)) {
    const std::string_view digits = node_digits_.normalize(text, lines_);
    if (!looks_like_number(digits)) {
      lines_.fail(fmt::format("the node {} in {} is not a whole number; correct it or, if nodes "
                              "have names, take their list with {}",
                              excerpt(text), describe(column),
                              in_callers_terms(".node_names", "--node-map FILE")));
    }
    if (double size = 0; try_parse(digits, size) && size >= 0x1p63) {
      lines_.fail(fmt::format("the node {} does not fit in 64 bits; read nodes as names, with {}",
                              excerpt(text), in_callers_terms(".node_names", "--node-map FILE")));
    }
    number = parse_integer(digits, "node", lines_);
  }
  if (number < 0) {
    lines_.fail(fmt::format(
        "the node {} is negative; number nodes from 0 or above, or read them as names, with {}",
        number, in_callers_terms(".node_names", "--node-map FILE")));
  }
  return number;
}

std::string EdgeLines::node_name(std::size_t end) const {
  const std::size_t column = end == 0 ? table_.columns.source : table_.columns.target;
  const Cell& name = cell(column, "node");
  if (table_.quotes_text && !name.is_quoted && marks_missing_value(name.text)) {
    lines_.fail(fmt::format("the node {} in {} marks a missing value; fill the cell, delete the "
                            "line, or quote it if it is a name",
                            excerpt(name.text), describe(column)));
  }
  return unescaped(name);
}

std::string_view EdgeLines::value() {
  std::optional<std::size_t> column = table_.columns.weight;
  if (table_.comments.is_konect && !options_.pattern && options_.weight_column.empty()) {
    column = cells_.size() > 2 ? std::optional<std::size_t>(2) : std::nullopt;
  }
  if (!column) {
    return {};
  }
  std::string_view text = cell(*column, "weight").text;
  if (text.starts_with('{')) {
    const std::optional<std::string_view> weight = weight_in_dictionary(text);
    if (!weight) {
      return {};
    }
    text = *weight;
  }
  const std::string_view number = table_.weights.normalize(text, lines_);
  if (double special = 0; number.empty() || marks_missing_value(number) ||
                          looks_like_date(number) || std::ranges::count(number, '.') > 1 ||
                          (!looks_like_number(number) &&
                           !try_parse(number.substr(number.starts_with('+') ? 1 : 0), special) &&
                           number.find_first_not_of("0123456789+-.qQ") != std::string_view::npos)) {
    lines_.fail(fmt::format(
        "{} is not a number, but {} holds the weights; correct it, or {} to make every edge 1",
        excerpt(text), describe(*column), pattern_option()));
  }
  return number;
}

bool EdgeLines::is_undirected() const {
  const std::optional<std::size_t> column = table_.columns.direction;
  return column && *column < cells_.size() && spells(cells_[*column].text, "undirected");
}

} // namespace spardial::io
