#include "io/matrix_market/body.hpp"

#include "io/matrix_market/header.hpp"
#include "support/messages.hpp"

#include <fmt/format.h>

namespace spardial::io {
namespace {

std::size_t words_per_value(MatrixMarketField field) {
  if (field == MatrixMarketField::pattern) {
    return 0;
  }
  return field == MatrixMarketField::complex ? 2 : 1;
}

} // namespace

MatrixMarketBody::MatrixMarketBody(LineReader& lines, const MatrixMarketHeader& header)
    : lines_(lines), header_(header),
      index_words_(header.layout == MatrixMarketLayout::array ? 0 : (header.is_vector ? 1 : 2)),
      words_per_entry_(index_words_ + words_per_value(header.field)), array_order_(header),
      max_entries_(header.entries + (may_list_zero_diagonal(header) ? header.rows : 0)) {}

/// Some writers put a value behind each entry of a pattern. As in SciPy, the banner prevails.
bool MatrixMarketBody::has_spare_value(std::size_t word_count) const {
  if (header_.field != MatrixMarketField::pattern || word_count != words_per_entry_ + 1) {
    return false;
  }
  parse_value<double>(words_[index_words_], lines_);
  return true;
}

/// Throws unless the file ends here with all its entries read.
void MatrixMarketBody::check_end(std::size_t word_count) const {
  const bool is_complete = entries_found_ == max_entries_;
  if (word_count == 0 && !is_complete && entries_found_ != header_.entries) {
    lines_.fail(fmt::format("the file ends with {} entries promised but {} found; if it is not "
                            "cut short, correct the size line",
                            header_.entries, entries_found_));
  }
  if (word_count > 0 && is_complete) {
    lines_.fail(fmt::format("{} is more than the {} entries promised; remove it, or correct the "
                            "size line",
                            excerpt(lines_.line()), header_.entries));
  }
  if (word_count > 0) {
    fail_on_word_count(word_count);
  }
}

void MatrixMarketBody::fail_on_word_count(std::size_t word_count) const {
  constexpr std::array<std::string_view, 3> value_words{"no value", "one value",
                                                        "a real and an imaginary part"};
  const bool has_separators = lines_.line().find_first_of(",;") != std::string_view::npos;
  lines_.fail(fmt::format("{} has {} {}, but the header says {}, so each line holds {}{}; {}",
                          excerpt(lines_.line()), word_count, word_count == 1 ? "item" : "items",
                          name_of(header_.field),
                          std::array{"", "an index and ", "a row, a column and "}[index_words_],
                          value_words[words_per_value(header_.field)],
                          has_separators ? "separate numbers with spaces, not commas or semicolons"
                                         : "correct the line or the banner"));
}

void MatrixMarketBody::fail_on_index(std::int64_t index, std::string_view role) const {
  if (index < 1) {
    lines_.fail(fmt::format("the {} is {}, but indices start at 1; {}", role, index,
                            index == 0 ? "add 1 to every index" : "correct it"));
  }
  lines_.fail(fmt::format("the {} {} lies outside the {} x {} matrix; correct it or the size line",
                          role, index, header_.rows, header_.cols));
}

} // namespace spardial::io
