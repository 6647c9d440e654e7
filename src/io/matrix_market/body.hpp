// The entries that follow a Matrix Market header, checked and one at a time.
#pragma once

#include "io/matrix_market/symmetry.hpp"
#include "io/text/line_reader.hpp"
#include "io/text/number_parsing.hpp"
#include "io/text/words.hpp"

#include <spardial/io.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace spardial::io {

/// A row and a column, counted from 0.
struct Position {
  std::int64_t row = 0;
  std::int64_t col = 0;
};

/// The positions of an array file's values, in order.
class ArrayOrder {
public:
  explicit ArrayOrder(const MatrixMarketHeader& header)
      : rows_(header.rows), symmetry_(header.symmetry), next_{first_listed_row(symmetry_, 0), 0} {}

  Position next() {
    const Position position = next_;
    if (++next_.row >= rows_) {
      ++next_.col;
      next_.row = first_listed_row(symmetry_, next_.col);
    }
    return position;
  }

private:
  std::int64_t rows_;
  MatrixMarketSymmetry symmetry_;
  Position next_;
};

/// A skew-symmetric array should leave its diagonal out. Only its length tells whether it does.
inline bool may_list_zero_diagonal(const MatrixMarketHeader& header) {
  return header.layout == MatrixMarketLayout::array &&
         header.symmetry == MatrixMarketSymmetry::skew_symmetric;
}

class MatrixMarketBody {
public:
  /// `lines` must stand at the size line.
  MatrixMarketBody(LineReader& lines, const MatrixMarketHeader& header);

  /// Moves to the next entry. Returns false at the end of the file, and throws unless the file held
  /// just the entries promised.
  bool advance() {
    const std::size_t count = read_words(lines_, words_);
    if ((count != words_per_entry_ && !has_spare_value(count)) || entries_found_ == max_entries_) {
      check_end(count);
      return false;
    }
    ++entries_found_;
    if (header_.layout == MatrixMarketLayout::array) {
      position_ = array_order_.next();
    } else {
      position_ = {parse_index(words_[0], "row index", header_.rows),
                   header_.is_vector ? 0 : parse_index(words_[1], "column index", header_.cols)};
    }
    return true;
  }

  [[nodiscard]] std::int64_t entries_left() const { return header_.entries - entries_found_; }

  /// Counts entries of a coordinate file that BlockParser has read.
  void skip(std::int64_t entries) { entries_found_ += entries; }

  [[nodiscard]] Position position() const { return position_; }

  /// Parses the current entry's value. T must be complex if the file is.
  template <class T> [[nodiscard]] T value() const {
    const T value = parse_entry_value<T>();
    check_entry_symmetry(lines_, header_.symmetry, position_.row, position_.col, value);
    return value;
  }

private:
  [[nodiscard]] std::int64_t parse_index(std::string_view word, std::string_view role,
                                         std::int64_t extent) const {
    const std::int64_t index = parse_integer(word, role, lines_);
    if (index < 1 || index > extent) {
      fail_on_index(index, role);
    }
    return index - 1;
  }

  template <class T> [[nodiscard]] T parse_entry_value() const {
    using Real = detail::RealOf<T>;
    if (header_.field == MatrixMarketField::pattern) {
      return T{1};
    }
    const Real real = parse_value<Real>(words_[index_words_], lines_);
    if constexpr (detail::is_complex_type<T>) {
      if (header_.field == MatrixMarketField::complex) {
        return {real, parse_value<Real>(words_[index_words_ + 1], lines_)};
      }
    }
    return real;
  }

  [[nodiscard]] bool has_spare_value(std::size_t word_count) const;
  void check_end(std::size_t word_count) const;
  [[noreturn]] void fail_on_word_count(std::size_t word_count) const;
  [[noreturn]] void fail_on_index(std::int64_t index, std::string_view role) const;

  LineReader& lines_;
  MatrixMarketHeader header_;
  std::size_t index_words_;
  std::size_t words_per_entry_;
  ArrayOrder array_order_;
  std::int64_t max_entries_;
  std::array<std::string_view, 4> words_;
  std::int64_t entries_found_ = 0;
  Position position_;
};

} // namespace spardial::io
