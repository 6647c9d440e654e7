#include "io/matrix_market/header.hpp"

#include "io/text/number_parsing.hpp"
#include "io/text/words.hpp"
#include "support/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

namespace spardial::io {
namespace {

using Layout = MatrixMarketLayout;
using Field = MatrixMarketField;
using Symmetry = MatrixMarketSymmetry;

constexpr std::string_view example_banner = "'%%MatrixMarket matrix coordinate real general'";

template <class Meaning> struct Keyword {
  std::string_view name;
  Meaning meaning;
};

// The first name of each meaning is the one that is written.
constexpr auto layouts = std::to_array<Keyword<Layout>>({
    {"coordinate", Layout::coordinate},
    {"array", Layout::array},
});
constexpr auto fields = std::to_array<Keyword<Field>>({
    {"real", Field::real},
    {"double", Field::real},
    {"integer", Field::integer},
    {"unsigned-integer", Field::integer},
    {"complex", Field::complex},
    {"pattern", Field::pattern},
});
constexpr auto symmetries = std::to_array<Keyword<Symmetry>>({
    {"general", Symmetry::general},
    {"symmetric", Symmetry::symmetric},
    {"skew-symmetric", Symmetry::skew_symmetric},
    {"hermitian", Symmetry::hermitian},
});

template <class Meaning, std::size_t count>
Meaning parse_keyword(std::string_view word, std::string_view role,
                      const std::array<Keyword<Meaning>, count>& keywords,
                      const LineReader& lines) {
  std::string choices;
  for (const auto& [name, meaning] : keywords) {
    if (spells(word, name)) {
      return meaning;
    }
    choices.append(choices.empty() ? "" : ", ").append(name);
  }
  lines.fail(fmt::format("the {} {} is unknown; use one of {}", role, excerpt(word), choices));
}

template <class Meaning, std::size_t count>
std::string_view name_in(const std::array<Keyword<Meaning>, count>& keywords, Meaning meaning) {
  return std::ranges::find(keywords, meaning, &Keyword<Meaning>::meaning)->name;
}

std::string_view without_percent_signs(std::string_view line) {
  return line.substr(std::min(line.find_first_not_of("% \t"), line.size()));
}

std::int64_t parse_count(std::string_view word, std::string_view role, const LineReader& lines) {
  const std::int64_t count = parse_integer(word, role, lines);
  if (count < 0) {
    lines.fail(fmt::format("the {} is {}; it must be 0 or more", role, count));
  }
  return count;
}

std::optional<std::int64_t> values_in_array(const MatrixMarketHeader& header) {
  std::int64_t all = 0;
  if (__builtin_mul_overflow(header.rows, header.cols, &all)) {
    return std::nullopt;
  }
  if (header.symmetry == Symmetry::general) {
    return all;
  }
  const std::int64_t below_diagonal = (all - header.rows) / 2;
  return below_diagonal + (header.symmetry == Symmetry::skew_symmetric ? 0 : header.rows);
}

} // namespace

std::string_view name_of(MatrixMarketField field) { return name_in(fields, field); }
std::string_view name_of(MatrixMarketSymmetry symmetry) { return name_in(symmetries, symmetry); }

detail::ElementType element_of(MatrixMarketField field) {
  if (field == MatrixMarketField::integer) {
    return detail::ElementType::i64;
  }
  return field == MatrixMarketField::complex ? detail::ElementType::c128 : detail::ElementType::f64;
}

MatrixMarketHeader read_banner(LineReader& lines) {
  // A line that merely starts like a banner is reported as a bad one, not skipped as a comment.
  constexpr std::string_view banner_word = "matrixmarket";
  std::array<std::string_view, 5> words;
  std::size_t count = 0;
  while (count == 0 || !spells(words[0].substr(0, banner_word.size()), banner_word)) {
    if (count > 0 && split_words(lines.line(), {}) > 0) {
      lines.fail(fmt::format("found {} before any Matrix Market banner; start the file with a "
                             "line like {}",
                             excerpt(lines.line()), example_banner));
    }
    if (!lines.advance()) {
      lines.fail(fmt::format("the file {}; start it with a line like {}",
                             lines.line_number() == 0 ? "is empty" : "has no Matrix Market banner",
                             example_banner));
    }
    count = split_words(without_percent_signs(lines.line()), words);
  }
  const bool is_vector = spells(words[1], "vector");
  if (is_vector && count == words.size() - 1) {
    words[count++] = "general";
  }
  if (count != words.size()) {
    lines.fail(fmt::format("the banner {} is not five words with plain spaces between them, "
                           "ending in a layout, a field and a symmetry; write it like {}",
                           excerpt(lines.line()), example_banner));
  }
  if (!is_vector && !spells(words[1], "matrix")) {
    lines.fail(fmt::format("the object {} is unknown; use matrix or vector", excerpt(words[1])));
  }
  MatrixMarketHeader header;
  header.is_vector = is_vector;
  header.layout = parse_keyword(words[2], "layout", layouts, lines);
  header.field = parse_keyword(words[3], "field", fields, lines);
  header.symmetry = parse_keyword(words[4], "symmetry", symmetries, lines);
  if (header.layout == Layout::array && header.field == Field::pattern) {
    lines.fail("an array has no positions, so it cannot be a pattern; use the layout coordinate");
  }
  return header;
}

void read_sizes(LineReader& lines, MatrixMarketHeader& header) {
  const bool is_array = header.layout == Layout::array;
  const std::string_view wanted = is_array ? "'rows columns'" : "'rows columns entries'";
  std::array<std::string_view, 3> words;
  std::size_t count = read_words(lines, words);
  // Some writers give a vector the sizes and the lines of a matrix.
  header.is_vector = header.is_vector && count == (is_array ? 1 : 2);
  if (header.is_vector) {
    words = {words[0], "1", words[1]};
    ++count;
  }
  if (count == 0) {
    lines.fail(fmt::format("the file ends before its size line; add {} after the banner", wanted));
  }
  if (count != (is_array ? 2 : 3)) {
    lines.fail(fmt::format("{} is not the size line of {} file; write {}, separated by spaces",
                           excerpt(lines.line()), is_array ? "an array" : "a coordinate", wanted));
  }
  header.rows = parse_count(words[0], "row count", lines);
  header.cols = parse_count(words[1], "column count", lines);
  if (header.symmetry != Symmetry::general && header.rows != header.cols) {
    lines.fail(fmt::format("the matrix is marked {}, but {} x {} is not square; mark it general",
                           name_of(header.symmetry), header.rows, header.cols));
  }
  if (!is_array) {
    header.entries = parse_count(words[2], "entry count", lines);
  } else if (const std::optional<std::int64_t> values = values_in_array(header)) {
    header.entries = *values;
  } else {
    lines.fail(fmt::format("an array of {} x {} has 2^63 values or more; correct the size line",
                           header.rows, header.cols));
  }
}

void write_header(LineWriter& lines, const MatrixMarketHeader& header) {
  lines.write_text(fmt::format("%%MatrixMarket matrix {} {} {}", name_in(layouts, header.layout),
                               name_of(header.field), name_of(header.symmetry)));
  if (header.layout == Layout::array) {
    lines.write_numbers(header.rows, header.cols);
  } else {
    lines.write_numbers(header.rows, header.cols, header.entries);
  }
}

} // namespace spardial::io

spardial::MatrixMarketHeader
spardial::read_matrix_market_header(const std::filesystem::path& path) {
  io::LineReader lines("read_matrix_market_header", path);
  MatrixMarketHeader header = io::read_banner(lines);
  io::read_sizes(lines, header);
  return header;
}
