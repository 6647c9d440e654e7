// Reads a Harwell-Boeing or Rutherford-Boeing file into a tensor. After a header of four or five
// lines come the offsets, row indices and values of CSC, counted from 1, each in a Fortran format.
#include "io/harwell_boeing/reader.hpp"

#include "io/entries/entry_lists.hpp"
#include "io/entries/read_target.hpp"
#include "io/harwell_boeing/fortran_fields.hpp"
#include "io/matrix_market/header.hpp"
#include "io/matrix_market/matrix_entries.hpp"
#include "io/matrix_market/symmetry.hpp"
#include "io/text/number_parsing.hpp"
#include "io/text/words.hpp"
#include "support/caller.hpp"
#include "support/messages.hpp"

#include <fmt/format.h>

#include <array>
#include <vector>

namespace spardial::io {
namespace {

struct BoeingHeader {
  MatrixMarketHeader matrix;
  std::vector<FortranFormat> formats;
};

bool is_boeing_type_line(std::string_view line) {
  std::array<std::string_view, 1> type;
  const auto has = [&](std::size_t place, std::string_view letters) {
    return letters.find(lower_case(type[0][place])) != std::string_view::npos;
  };
  return split_words(line, type) >= 4 && type[0].size() == 3 && has(0, "rcipq") &&
         has(1, "suhzr") && has(2, "ae");
}

/// How many lines stand above the one with the type, or 0 if the file has no such header.
std::size_t lines_above_boeing_type(LineReader& lines) {
  const auto& ahead = lines.peek(12);
  for (std::size_t k = 1; k + 1 < ahead.size(); ++k) {
    if (is_boeing_type_line(ahead[k]) && ahead[k + 1].find('(') != std::string::npos) {
      return k;
    }
  }
  return 0;
}

MatrixMarketHeader parse_boeing_type(const LineReader& lines) {
  std::array<std::string_view, 4> words;
  split_words(lines.line(), words);
  if (lower_case(words[0][2]) == 'e') {
    lines.fail(fmt::format("the type {} is a list of finite elements; save the assembled matrix",
                           excerpt(words[0])));
  }
  using enum MatrixMarketField;
  using enum MatrixMarketSymmetry;
  constexpr std::array kinds{real, complex, integer, pattern, pattern};
  constexpr std::array mirrorings{symmetric, general, hermitian, skew_symmetric, general};
  const MatrixMarketHeader header{
      .rows = parse_integer(words[1], "row count", lines),
      .cols = parse_integer(words[2], "column count", lines),
      .entries = parse_integer(words[3], "entry count", lines),
      .field = kinds.at(std::string_view("rcipq").find(lower_case(words[0][0]))),
      .symmetry = mirrorings.at(std::string_view("suhzr").find(lower_case(words[0][1])))};
  if (header.rows < 0 || header.cols < 0 || header.entries < 0 ||
      (header.symmetry != general && header.rows != header.cols)) {
    lines.fail(fmt::format("a {} matrix cannot be {} x {} with {} entries; correct the line",
                           name_of(header.symmetry), header.rows, header.cols, header.entries));
  }
  return header;
}

BoeingHeader read_boeing_header(LineReader& lines) {
  const std::size_t above = lines_above_boeing_type(lines);
  if (above == 0) {
    lines.fail("the file has no Harwell-Boeing header; its third line should be like 'RUA 5 5 13', "
               "and its fourth hold Fortran formats");
  }
  for (std::size_t k = 0; k < above; ++k) {
    lines.advance();
  }
  std::array<std::string_view, 5> cards;
  const bool has_right_sides = split_words(lines.line(), cards) >= cards.size() &&
                               parse_integer(cards.back(), "count of lines", lines) > 0;
  lines.advance();
  BoeingHeader header{parse_boeing_type(lines), {}};
  lines.advance();
  const std::string_view line = lines.line();
  const std::size_t needed = header.matrix.field == MatrixMarketField::pattern ? 2 : 3;
  for (std::size_t at = 0, start = 0, depth = 0; at < line.size() && header.formats.size() < needed;
       ++at) {
    if (line[at] == '(' && depth++ == 0) {
      start = at + 1;
    } else if (line[at] == ')' && depth > 0) {
      if (--depth == 0) {
        header.formats.emplace_back(line.substr(start, at - start), lines);
      }
    }
  }
  if (header.formats.size() < needed) {
    lines.fail(fmt::format("{} does not hold {} Fortran formats; correct it or the type",
                           excerpt(line), needed));
  }
  if (has_right_sides) {
    lines.advance();
  }
  return header;
}

std::vector<std::int64_t> read_boeing_offsets(LineReader& lines, const BoeingHeader& header) {
  const std::int64_t cols = header.matrix.cols;
  FortranFields numbers(lines, header.formats[0], static_cast<std::uint64_t>(cols) + 1,
                        "column pointers");
  std::vector<std::int64_t> offsets;
  for (std::int64_t col = 0; col <= cols; ++col) {
    const std::int64_t pointer = parse_integer(numbers.next(), "column pointer", lines);
    if (pointer < 1 || (col == 0 ? pointer != 1 : pointer <= offsets.back()) ||
        (col == cols && pointer - 1 != header.matrix.entries)) {
      lines.fail(
          fmt::format("column pointer {} is {}, but they rise from 1 to one more than the {} "
                      "entries promised; correct them or the header",
                      col + 1, pointer, header.matrix.entries));
    }
    offsets.push_back(pointer - 1);
  }
  return offsets;
}

CoordinateList read_boeing_rows(LineReader& lines, const BoeingHeader& header) {
  const MatrixMarketHeader& matrix = header.matrix;
  FortranFields numbers(lines, header.formats[1], matrix.entries, "row indices");
  CoordinateList rows(matrix.rows, matrix.entries);
  while (rows.size() < matrix.entries) {
    const std::int64_t row = parse_integer(numbers.next(), "row index", lines);
    if (row < 1 || row > matrix.rows) {
      lines.fail(fmt::format("the row index {} is not one of 1 to {}; correct it or the header",
                             row, matrix.rows));
    }
    rows.add(row - 1);
  }
  return rows;
}

template <class T>
T read_boeing_value(FortranFields& numbers, MatrixMarketField field, const LineReader& lines) {
  using Real = detail::RealOf<T>;
  if (field == MatrixMarketField::pattern) {
    return T{1};
  }
  const Real real = parse_value<Real>(numbers.next(), lines);
  if constexpr (detail::is_complex_type<T>) {
    if (field == MatrixMarketField::complex) {
      return {real, parse_value<Real>(numbers.next(), lines)};
    }
  }
  return real;
}

template <class T>
void read_boeing_entries(LineReader& lines, const BoeingHeader& header,
                         detail::ReadTarget& target) {
  const MatrixMarketHeader& matrix = header.matrix;
  const std::vector<std::int64_t> offsets = read_boeing_offsets(lines, header);
  const CoordinateList listed = read_boeing_rows(lines, header);
  FortranFields numbers(lines, header.formats.back(),
                        matrix.entries * (matrix.field == MatrixMarketField::complex ? 2 : 1),
                        "values");
  MatrixEntries<T> entries(matrix, matrix.entries);
  for (std::int64_t col = 0; col < matrix.cols; ++col) {
    for (std::int64_t entry = offsets[col]; entry < offsets[col + 1]; ++entry) {
      const std::int64_t row = listed[entry];
      const T value = read_boeing_value<T>(numbers, matrix.field, lines);
      check_entry_symmetry(lines, matrix.symmetry, row, col, value);
      entries.add(row, col, value, lines.line_number());
    }
  }
  entries.pairs.finish(lines, name_of(matrix.symmetry));
  // Right-hand sides may follow, and a compressed file's checksum comes after them.
  while (lines.advance()) {
  }
  make_from_file(lines.label(), std::array{matrix.rows, matrix.cols},
                 std::array{entries.rows.as_array(), entries.cols.as_array()},
                 entries.values.as_array(), target);
}

} // namespace

bool has_harwell_boeing_header(LineReader& lines) { return lines_above_boeing_type(lines) > 0; }

void read_harwell_boeing(LineReader& lines, detail::ReadTarget& target) {
  const BoeingHeader header = read_boeing_header(lines);
  settle_type(target, 2, element_of(header.matrix.field));
  if (header.matrix.field == MatrixMarketField::complex &&
      !detail::is_complex(target.type.element)) {
    lines.fail(refuse_complex());
  }
  detail::with_element_type(target.type.element,
                            [&]<class T>(T) { read_boeing_entries<T>(lines, header, target); });
}

} // namespace spardial::io
