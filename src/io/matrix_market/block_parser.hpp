// The quick way through the entries of a Matrix Market file: many lines at once, on threads. It
// takes only what programs usually write. Any other block of lines is left to MatrixMarketBody,
// which knows every form and every error.
#pragma once

#include "io/matrix_market/number_scanner.hpp"
#include "io/matrix_market/symmetry.hpp"
#include "io/text/line_reader.hpp"
#include "storage/memory.hpp"
#include "support/threads.hpp"

#include <spardial/control.hpp>
#include <spardial/io.hpp>

#include <algorithm>
#include <string_view>
#include <vector>

namespace spardial::io {

/// What some lines hold.
struct LineTally {
  std::int64_t lines = 0;
  /// Before mirroring.
  std::int64_t entries = 0;
  /// After it.
  std::int64_t listed = 0;
  bool has_upper = false;
  bool has_lower = false;
  bool is_plain = true;
};

/// For a coordinate file whose extents fit 32 bits.
template <class T> class PlainEntries {
public:
  explicit PlainEntries(const MatrixMarketHeader& header)
      : header_(header),
        pieces_(header.entries < min_shared_entries ? 1 : std::min(threads(), max_pieces)) {}

  [[nodiscard]] std::size_t block_bytes() const { return pieces_.size() * piece_bytes; }

  /// `block` is whole lines.
  LineTally parse(std::string_view block) {
    for (std::size_t left = pieces_.size(); Piece& piece : pieces_) {
      piece.text = block.substr(0, block.find('\n', block.size() / left--));
      piece.text = block.substr(0, piece.text.size() + 1);
      block.remove_prefix(piece.text.size());
      make_room(piece);
    }
    detail::run_tasks(static_cast<int>(pieces_.size()),
                      [this](int task) { parse_piece(pieces_[task]); });
    LineTally all;
    for (const Piece& piece : pieces_) {
      const LineTally& one = piece.tally;
      all = {all.lines + one.lines,          all.entries + one.entries,
             all.listed + one.listed,        all.has_upper || one.has_upper,
             all.has_lower || one.has_lower, all.is_plain && one.is_plain};
    }
    return all;
  }

  /// Copies the block's entries, each followed by any mirror image.
  void hand_over(std::int32_t* rows, std::int32_t* cols, T* values) const {
    const auto gather = [this](auto list, auto* to) {
      for (const Piece& piece : pieces_) {
        to = std::copy_n((piece.*list).data(), piece.tally.listed, to);
      }
    };
    // Most of the time goes into fresh pages, which threads that shared a list would wait for.
    const int last = pieces_.size() > 1 ? 1 : 0;
    detail::run_tasks(last + 1, [&](int task) {
      if (task == 0) {
        gather(&Piece::values, values);
      }
      if (task == last) {
        gather(&Piece::rows, rows);
        gather(&Piece::cols, cols);
      }
    });
  }

private:
  static constexpr std::size_t piece_bytes = std::size_t{256} << 10U;
  static constexpr std::int64_t min_shared_entries = 20'000;
  // One thread reads the file for them all.
  static constexpr int max_pieces = 16;

  struct Piece {
    std::string_view text;
    LineTally tally;
    std::int64_t capacity = 0;
    detail::WorkArray<std::int32_t> rows;
    detail::WorkArray<std::int32_t> cols;
    detail::WorkArray<T> values;
  };

  // The shortest line has four bytes, and gives at most two entries.
  static void make_room(Piece& piece) {
    if (const std::int64_t most = std::ssize(piece.text) / 2; most > piece.capacity) {
      piece.capacity = most + (most / 4);
      piece.rows = detail::WorkArray<std::int32_t>(piece.capacity, detail::Source::heap);
      piece.cols = detail::WorkArray<std::int32_t>(piece.capacity, detail::Source::heap);
      piece.values = detail::WorkArray<T>(piece.capacity, detail::Source::heap);
    }
  }

  bool take_value(PlainText& text, T& value) const {
    if (header_.field == MatrixMarketField::pattern) {
      value = T{1};
      return true;
    }
    if constexpr (detail::is_complex_type<T>) {
      detail::RealOf<T> real{};
      detail::RealOf<T> imaginary{};
      const bool is_read = text.take_number(real) && (header_.field != MatrixMarketField::complex ||
                                                      text.take_number(imaginary));
      value = {real, imaginary};
      return is_read;
    } else {
      return text.take_number(value);
    }
  }

  [[gnu::flatten]] void parse_piece(Piece& piece) const {
    const MatrixMarketSymmetry symmetry = header_.symmetry;
    LineTally tally;
    const auto store = [&](std::int32_t row, std::int32_t col, T value) {
      piece.rows[tally.listed] = row;
      piece.cols[tally.listed] = col;
      piece.values[tally.listed++] = value;
    };
    const auto take_entry = [&](PlainText& text) {
      std::int32_t row = 0;
      std::int32_t col = 0;
      T value{};
      if (!text.take_index(header_.rows, row) || !text.take_blanks() ||
          !text.take_index(header_.cols, col) || !take_value(text, value)) {
        return false;
      }
      ++tally.entries;
      store(row, col, value);
      if (symmetry == MatrixMarketSymmetry::general) {
        return true;
      }
      if (!has_mirror_image(symmetry, value)) {
        return false;
      }
      if (row != col) {
        (row < col ? tally.has_upper : tally.has_lower) = true;
        store(col, row, mirror_image(symmetry, value));
      }
      return row != col || may_lie_on_diagonal(symmetry, value);
    };
    for (PlainText text(piece.text); tally.is_plain && text.has_more(); ++tally.lines) {
      const char* const start = text.position();
      tally.is_plain =
          (!text.line_has_words() || take_entry(text)) && text.take_line_end() &&
          static_cast<std::size_t>(text.position() - start) <= LineReader::max_line_length;
    }
    piece.tally = tally;
  }

  MatrixMarketHeader header_;
  std::vector<Piece> pieces_;
};

} // namespace spardial::io
