// Reads a file of the Deep Learning Matrix Collection into a tensor. Its three lines hold the
// sizes, CSR's offsets and CSR's indices.
#include "io/smtx/reader.hpp"

#include "io/entries/any_values.hpp"
#include "io/entries/entry_lists.hpp"
#include "io/entries/read_target.hpp"
#include "io/text/number_parsing.hpp"
#include "io/text/words.hpp"
#include "support/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

namespace spardial::io {
namespace {

/// The whole numbers of a text, between blanks, commas and line ends.
class NumberStream {
public:
  explicit NumberStream(LineReader& lines) : lines_(lines) {}

  /// Skips separators, and tells whether the line holds more than a comment.
  bool line_has_more() {
    rest_ = {std::ranges::find_if_not(rest_, separates), rest_.end()};
    return !rest_.empty() && !starts_comment(rest_.front());
  }

  /// Returns the next number, or nothing at the end of the file.
  std::optional<std::int64_t> next(std::string_view role) {
    while (!line_has_more()) {
      if (!lines_.advance()) {
        return std::nullopt;
      }
      rest_ = lines_.line();
    }
    const std::string_view word(rest_.begin(), std::ranges::find_if(rest_, separates));
    rest_.remove_prefix(word.size());
    return parse_integer(word, role, lines_);
  }

private:
  static bool separates(char byte) { return is_blank(byte) || byte == ','; }

  LineReader& lines_;
  std::string_view rest_;
};

struct SmtxSizes {
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t entries;
};

SmtxSizes read_smtx_sizes(NumberStream& numbers, const LineReader& lines) {
  std::array<std::int64_t, 3> sizes{};
  for (std::int64_t& size : sizes) {
    const std::optional<std::int64_t> number = numbers.next("size");
    if (!number) {
      lines.fail("the file has no size line; start it with 'rows, columns, entries'");
    }
    size = *number;
    if (size < 0 || numbers.line_has_more() == (&size == &sizes.back())) {
      lines.fail(
          fmt::format("{} is not a size line; write 'rows, columns, entries', each 0 or more",
                      excerpt(lines.line())));
    }
  }
  return {sizes[0], sizes[1], sizes[2]};
}

std::vector<std::int64_t> read_smtx_offsets(NumberStream& numbers, const LineReader& lines,
                                            const SmtxSizes& sizes) {
  std::vector<std::int64_t> offsets;
  for (std::int64_t row = 0; row <= sizes.rows; ++row) {
    const std::optional<std::int64_t> offset = numbers.next("offset");
    if (!offset) {
      lines.fail(fmt::format("the file ends after {} offsets, but has {} rows; if it is not cut "
                             "short, correct the size line",
                             row, sizes.rows));
    }
    const std::int64_t min_offset =
        row == sizes.rows ? sizes.entries : (row == 0 ? 0 : offsets.back());
    if (*offset < min_offset || *offset > (row == 0 ? 0 : sizes.entries)) {
      lines.fail(fmt::format("offset {} is {}, counting from 0, but the offsets of {} rows rise "
                             "from 0 to the {} entries promised; correct them or the size line",
                             row, *offset, sizes.rows, sizes.entries));
    }
    offsets.push_back(*offset);
  }
  if (numbers.line_has_more()) {
    lines.fail(fmt::format("the offsets of {} rows end inside this line; correct the size line, or "
                           "start the column indices on a new line",
                           sizes.rows));
  }
  return offsets;
}

} // namespace

void read_smtx(LineReader& lines, detail::ReadTarget& target) {
  lines.allow_long_lines();
  NumberStream numbers(lines);
  const SmtxSizes sizes = read_smtx_sizes(numbers, lines);
  const std::vector<std::int64_t> offsets = read_smtx_offsets(numbers, lines, sizes);

  CoordinateList rows(sizes.rows, sizes.entries);
  CoordinateList cols(sizes.cols, sizes.entries);
  for (std::int64_t row = 0; row < sizes.rows; ++row) {
    for (std::int64_t entry = offsets[row]; entry < offsets[row + 1]; ++entry) {
      const std::optional<std::int64_t> col = numbers.next("column index");
      if (!col) {
        lines.fail(fmt::format("the file ends with {} entries promised but {} found; if it is not "
                               "cut short, correct the size line",
                               sizes.entries, entry));
      }
      if (*col < 0 || *col >= sizes.cols) {
        lines.fail(fmt::format("the column index {} of row {} lies outside the {} x {} matrix, "
                               "counting from 0; correct it or the size line",
                               *col, row, sizes.rows, sizes.cols));
      }
      rows.add(row);
      cols.add(*col);
    }
  }
  if (numbers.next("column index")) {
    lines.fail(fmt::format("there are more numbers than the {} entries promised; remove them, or "
                           "correct the size line",
                           sizes.entries));
  }
  settle_type(target, 2, detail::ElementType::f64);
  make_from_file(lines.label(), std::array{sizes.rows, sizes.cols},
                 std::array{rows.as_array(), cols.as_array()},
                 AnyValues::ones(target.type.element, sizes.entries).as_array(), target);
}

} // namespace spardial::io
