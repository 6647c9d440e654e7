// The fast path for Matrix Market entries: threads parse a block of lines at once. It accepts only
// what programs usually write. Any other block is left to MatrixMarketBody, which handles every
// form and every error.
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

/// The summary of a block of lines.
struct BlockSummary {
  std::int64_t lines = 0;
  /// The entries that the file lists.
  std::int64_t entries = 0;
  /// The entries together with their mirror images.
  std::int64_t expanded = 0;
  bool has_upper = false;
  bool has_lower = false;
  /// Whether the fast path accepted every line.
  bool is_parsed = true;
};

/// Parses blocks of a coordinate file whose extents fit 32 bits.
template <class T> class BlockParser {
public:
  explicit BlockParser(const MatrixMarketHeader& header)
      : header_(header),
        chunks_(header.entries < min_parallel_entries ? 1 : std::min(threads(), max_chunks)) {}

  [[nodiscard]] std::size_t block_bytes() const { return chunks_.size() * chunk_bytes; }

  /// Parses a block, which must consist of whole lines.
  BlockSummary parse(std::string_view block) {
    for (std::size_t left = chunks_.size(); Chunk& chunk : chunks_) {
      chunk.text = block.substr(0, block.find('\n', block.size() / left--));
      chunk.text = block.substr(0, chunk.text.size() + 1);
      block.remove_prefix(chunk.text.size());
      make_room(chunk);
    }
    detail::run_tasks(static_cast<int>(chunks_.size()),
                      [this](int task) { parse_chunk(chunks_[task]); });
    BlockSummary all;
    for (const Chunk& chunk : chunks_) {
      const BlockSummary& one = chunk.summary;
      all = {all.lines + one.lines,          all.entries + one.entries,
             all.expanded + one.expanded,    all.has_upper || one.has_upper,
             all.has_lower || one.has_lower, all.is_parsed && one.is_parsed};
    }
    return all;
  }

  /// Copies the block's entries, each followed by any mirror image.
  void copy_entries(std::int32_t* rows, std::int32_t* cols, T* values) const {
    const auto gather = [this](auto list, auto* to) {
      for (const Chunk& chunk : chunks_) {
        to = std::copy_n((chunk.*list).data(), chunk.summary.expanded, to);
      }
    };
    // Each list is copied by one thread, since threads that shared it would wait on its page
    // faults.
    const int last = chunks_.size() > 1 ? 1 : 0;
    detail::run_tasks(last + 1, [&](int task) {
      if (task == 0) {
        gather(&Chunk::values, values);
      }
      if (task == last) {
        gather(&Chunk::rows, rows);
        gather(&Chunk::cols, cols);
      }
    });
  }

private:
  static constexpr std::size_t chunk_bytes = std::size_t{256} << 10U;
  static constexpr std::int64_t min_parallel_entries = 20'000;
  // More threads gain nothing, since a single thread reads the file for all of them.
  static constexpr int max_chunks = 16;

  struct Chunk {
    std::string_view text;
    BlockSummary summary;
    std::int64_t capacity = 0;
    detail::WorkArray<std::int32_t> rows;
    detail::WorkArray<std::int32_t> cols;
    detail::WorkArray<T> values;
  };

  // The shortest line has four bytes, and gives at most two entries.
  static void make_room(Chunk& chunk) {
    if (const std::int64_t max_entries = std::ssize(chunk.text) / 2; max_entries > chunk.capacity) {
      chunk.capacity = max_entries + (max_entries / 4);
      chunk.rows = detail::WorkArray<std::int32_t>(chunk.capacity, detail::Source::heap);
      chunk.cols = detail::WorkArray<std::int32_t>(chunk.capacity, detail::Source::heap);
      chunk.values = detail::WorkArray<T>(chunk.capacity, detail::Source::heap);
    }
  }

  bool take_value(NumberScanner& text, T& value) const {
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

  [[gnu::flatten]] void parse_chunk(Chunk& chunk) const {
    const MatrixMarketSymmetry symmetry = header_.symmetry;
    BlockSummary summary;
    const auto store = [&](std::int32_t row, std::int32_t col, T value) {
      chunk.rows[summary.expanded] = row;
      chunk.cols[summary.expanded] = col;
      chunk.values[summary.expanded++] = value;
    };
    const auto take_entry = [&](NumberScanner& text) {
      std::int32_t row = 0;
      std::int32_t col = 0;
      T value{};
      if (!text.take_index(header_.rows, row) || !text.take_blanks() ||
          !text.take_index(header_.cols, col) || !take_value(text, value)) {
        return false;
      }
      ++summary.entries;
      store(row, col, value);
      if (symmetry == MatrixMarketSymmetry::general) {
        return true;
      }
      if (!has_mirror_image(symmetry, value)) {
        return false;
      }
      if (row != col) {
        (row < col ? summary.has_upper : summary.has_lower) = true;
        store(col, row, mirror_image(symmetry, value));
      }
      return row != col || may_lie_on_diagonal(symmetry, value);
    };
    for (NumberScanner text(chunk.text); summary.is_parsed && text.has_more(); ++summary.lines) {
      const char* const start = text.position();
      summary.is_parsed =
          (!text.line_has_words() || take_entry(text)) && text.take_line_end() &&
          static_cast<std::size_t>(text.position() - start) <= LineReader::max_line_length;
    }
    chunk.summary = summary;
  }

  MatrixMarketHeader header_;
  std::vector<Chunk> chunks_;
};

} // namespace spardial::io
