#include "io/frostt/body.hpp"

#include "io/frostt/comments.hpp"
#include "io/text/words.hpp"
#include "support/caller.hpp"
#include "support/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>

namespace spardial::io {
namespace {

/// Returns a line with single spaces between its words, since an editor may have changed them.
std::string squeezed(std::string_view line) {
  std::string text;
  for (const char byte : line) {
    if (!is_blank(byte)) {
      text += byte;
    } else if (!text.empty() && text.back() != ' ') {
      text += ' ';
    }
  }
  return text;
}

} // namespace

TnsBody::TnsBody(LineReader& lines, const detail::ReadTarget& target,
                 std::span<const std::int64_t> extents)
    : lines_(lines),
      rank_(target.levels == detail::ReadTarget::Levels::as_given ? target.type.rank : 0),
      has_stated_extents_(!extents.empty()) {
  std::ranges::copy(extents, extents_.begin());
  while (lines_.advance()) {
    waiting_words_ = split_words(lines_.line(), words_);
    if (waiting_words_ > 0) {
      take_rank(waiting_words_ - std::min<std::size_t>(waiting_words_, is_complex_ ? 2 : 1));
      return;
    }
    read_comment(target.may_widen || detail::is_complex(target.type.element));
  }
  if (!has_stated_extents_) {
    lines_.fail(
        fmt::format("the file has no entries to tell its extents by; if it is not cut short, {}",
                    in_callers_terms("pass the extents to read_tns",
                                     "add a line like '# spardial extents: 4 5 6'")));
  }
}

bool TnsBody::advance() {
  const std::size_t count =
      waiting_words_ > 0 ? std::exchange(waiting_words_, 0) : read_words(lines_, words_);
  if (count == 0) {
    return false;
  }
  if (count != rank_ + (is_complex_ ? 2 : 1)) {
    fail_on_word_count(count);
  }
  for (std::size_t dimension = 0; dimension < rank_; ++dimension) {
    const std::int64_t index = parse_index(dimension);
    extents_[dimension] = std::max(extents_[dimension], index);
    point_[dimension] = index - 1;
  }
  return true;
}

void TnsBody::read_comment(bool may_be_complex) {
  const std::string comment = squeezed(lines_.line());
  if (comment.starts_with(extents_comment) && !has_stated_extents_) {
    read_extents(std::string_view(comment).substr(extents_comment.size()));
  } else if (comment.starts_with(complex_comment)) {
    if (!may_be_complex) {
      lines_.fail(refuse_complex());
    }
    is_complex_ = true;
  } else if (comment.starts_with("%%MatrixMarket")) {
    // Its size line would pass for an entry.
    lines_.fail(fmt::format("this is a Matrix Market file; use {}",
                            in_callers_terms("read_matrix_market", "--from mtx")));
  }
}

void TnsBody::take_rank(std::size_t count) {
  if (rank_ == 0 && (count == 0 || count > detail::max_rank)) {
    lines_.fail(fmt::format("{} gives the rank {}, but it must be 1 to {}; write an entry's "
                            "indices and its value, separated by spaces",
                            excerpt(lines_.line()), count, detail::max_rank));
  }
  rank_ = rank_ == 0 ? count : rank_;
}

void TnsBody::read_extents(std::string_view text) {
  std::array<std::string_view, detail::max_rank> words;
  const std::size_t count = split_words(text, words);
  take_rank(count);
  if (count != rank_) {
    lines_.fail(fmt::format("the file's rank is {}, but the tensor's is {}; read it into a tensor "
                            "of the file's rank",
                            count, rank_));
  }
  for (std::size_t dimension = 0; dimension < rank_; ++dimension) {
    extents_[dimension] = parse_integer(words[dimension], "extent", lines_);
    if (extents_[dimension] < 0) {
      lines_.fail(fmt::format("the extent {} is negative; correct it", extents_[dimension]));
    }
  }
  has_stated_extents_ = true;
}

std::int64_t TnsBody::parse_index(std::size_t dimension) const {
  const std::int64_t index = parse_integer(words_[dimension], "index", lines_);
  if (index < 1) {
    lines_.fail(fmt::format("the index in column {} is {}, but indices start at 1; {}",
                            dimension + 1, index,
                            index == 0 ? "add 1 to every index" : "correct it"));
  }
  if (has_stated_extents_ && index > extents_[dimension]) {
    lines_.fail(fmt::format("the index {} in column {} lies outside the shape {}; correct it or "
                            "the extents",
                            index, dimension + 1, detail::describe_extents(extents())));
  }
  return index;
}

void TnsBody::fail_on_word_count(std::size_t word_count) const {
  const bool has_separators = lines_.line().find_first_of(",;") != std::string_view::npos;
  lines_.fail(fmt::format(
      "{} has {} {}, but an entry of rank {} has {}: its indices, then {}; {}",
      excerpt(lines_.line()), word_count, word_count == 1 ? "item" : "items", rank_,
      rank_ + (is_complex_ ? 2 : 1), is_complex_ ? "a real and an imaginary part" : "one value",
      has_separators ? "separate numbers with spaces, not commas or semicolons"
                     : "check the tensor's rank, and start any other line with #"));
}

} // namespace spardial::io
