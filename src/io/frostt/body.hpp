// The entries of a FROSTT file, checked and one at a time.
#pragma once

#include "io/text/line_reader.hpp"
#include "io/text/number_parsing.hpp"
#include "storage/levels.hpp"

#include <spardial/detail/files.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace spardial::io {

class TnsBody {
public:
  /// Reads the comments above the first entry. `extents`, unless empty, overrule the file's.
  TnsBody(LineReader& lines, const detail::ReadTarget& target,
          std::span<const std::int64_t> extents);

  /// Moves to the next entry. Returns false at the end of the file.
  bool advance();

  /// A coordinate of the current entry, counted from 0.
  [[nodiscard]] std::int64_t coordinate(std::size_t dimension) const { return point_[dimension]; }

  /// Parses the current entry's value. T must be complex if the file is.
  template <class T> [[nodiscard]] T value() const {
    using Real = detail::RealOf<T>;
    const Real real = parse_value<Real>(words_[rank_], lines_);
    if constexpr (detail::is_complex_type<T>) {
      if (is_complex_) {
        return {real, parse_value<Real>(words_[rank_ + 1], lines_)};
      }
    }
    return real;
  }

  [[nodiscard]] std::string_view value_word() const { return words_[rank_]; }

  [[nodiscard]] bool is_complex() const { return is_complex_; }

  /// Whether the caller or a comment gave the extents. Otherwise they grow with each entry.
  [[nodiscard]] bool has_stated_extents() const { return has_stated_extents_; }
  [[nodiscard]] std::span<const std::int64_t> extents() const { return {extents_.data(), rank_}; }

private:
  void read_comment(bool may_be_complex);
  void take_rank(std::size_t count);
  void read_extents(std::string_view text);
  [[nodiscard]] std::int64_t parse_index(std::size_t dimension) const;
  [[noreturn]] void fail_on_word_count(std::size_t word_count) const;

  LineReader& lines_;
  /// If the target takes any rank, this is 0 until the file gives one.
  std::size_t rank_;
  bool has_stated_extents_;
  bool is_complex_ = false;
  /// The count of the first entry's words, until advance() takes that entry.
  std::size_t waiting_words_ = 0;
  std::array<std::string_view, detail::max_rank + 2> words_;
  detail::Point extents_{};
  detail::Point point_{};
};

} // namespace spardial::io
