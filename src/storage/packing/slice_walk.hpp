// Reading a pattern in slices, to move values in and out of it.
#pragma once

#include "storage/packing/prefetch.hpp"
#include "storage/packing/slice_pattern.hpp"

#include <vector>

namespace spardial::detail {

/// Calls `visit(run, place)` for each run of a panel, and returns the words that follow them.
template <class Visit>
const std::int32_t* for_each_run(const SlicePattern& pattern, std::int64_t panel,
                                 const Visit& visit) {
  const SlicePattern::Panel& start = pattern.panels[panel];
  const std::int32_t* word = pattern.words.data() + start[slices::word];
  std::int64_t place = start[slices::place];
  for (std::int32_t left = *word++; left > 0; --left) {
    visit(Run{start[slices::row] + word[0], word[1], {word + 3, word + 3 + word[2]}}, place);
    place += slices::first_diagonal + word[2];
    word += 3 + word[2];
  }
  return word;
}

/// A slice of a panel. Its columns are narrow or wide, and count from `base`.
template <class Column> struct Slice {
  std::int64_t height;
  /// The steps that every lane has, and the further ones that only some have.
  std::int64_t whole;
  std::int64_t ragged;
  std::int64_t first_row;
  /// Each lane's row in the panel, and then, if there are ragged steps, how many each lane has.
  const std::uint16_t* lane_fields;
  std::int32_t base;
  const Column* columns;
  std::int64_t slot;

  [[nodiscard]] std::int64_t row(int lane) const { return first_row + lane_fields[lane]; }
  [[nodiscard]] std::int64_t length(int lane) const {
    return whole + (ragged > 0 ? lane_fields[slices::lanes + lane] : 0);
  }
};

/// One row along the lanes. Its columns are narrow or wide, and count from `base`.
template <class Column> struct Line {
  std::int64_t row;
  std::int64_t length;
  std::int32_t base;
  const Column* columns;
  std::int64_t slot;

  [[nodiscard]] std::int64_t padded_length() const {
    return (length + slices::lanes - 1) / slices::lanes * slices::lanes;
  }
};

/// All the tiles of a panel, which then has nothing else.
struct Tiles {
  std::int64_t first_row;
  std::int64_t rows;
  const std::int32_t* words;
  std::int64_t first_slot;

  /// Where each row of the panel starts in CSR.
  [[nodiscard]] std::vector<std::int64_t> row_starts(const IntegerReader& offsets) const {
    std::vector<std::int64_t> starts(rows);
    for (std::int64_t row = 0; row < rows; ++row) {
      starts[row] = offsets[first_row + row];
    }
    return starts;
  }

  /// Calls `visit(row in the panel, column, slot)`. The entries of one row come in their order.
  template <class Visit> void for_each_entry(const Visit& visit) const {
    const std::int32_t* word = words;
    std::int64_t slot = first_slot;
    for (std::int32_t tiles = *word++; tiles > 0; --tiles) {
      const std::int32_t base = *word++;
      for (auto left = static_cast<std::uint32_t>(*word++); left > 0; --left) {
        const auto both = static_cast<std::uint32_t>(*word++);
        visit(std::int64_t{both & 0xFFFFU}, base + static_cast<std::int32_t>(both >> 16U), slot++);
      }
    }
  }
};

template <class Visit> class SlotWalk {
public:
  SlotWalk(const SlicePattern& pattern, std::int64_t panel, const Visit& visit)
      : visit_(visit), first_(pattern.panels[panel][slices::row]),
        rows_(pattern.panels[panel + 1][slices::row] - first_),
        word_(for_each_run(pattern, panel, [](const Run&, std::int64_t) {})),
        half_(pattern.halves.data() + pattern.panels[panel][slices::half]),
        slot_(pattern.panels[panel][slices::slot]) {}

  void walk() {
    for (int height = 1; height <= slices::tallest; ++height) {
      section([&] { slice(height, half_); });
      section([&] { slice(height, word_); });
    }
    section([&] { line(half_); });
    section([&] { line(word_); });
    if (*word_ > 0) {
      visit_(Tiles{first_, rows_, word_, slot_});
    }
  }

private:
  static constexpr std::int64_t lanes = slices::lanes;

  template <class Item> void section(const Item& item) {
    for (std::int32_t left = *word_++; left > 0; --left) {
      item();
    }
  }

  template <class Column> std::int32_t take_base() { return sizeof(Column) == 2 ? *word_++ : 0; }

  template <class Column> void slice(int height, const Column*& columns) {
    const std::int64_t whole = half_[0];
    const std::int64_t ragged = half_[1];
    const std::uint16_t* lane_fields = half_ + 2;
    half_ = lane_fields + (ragged > 0 ? 2 * lanes : lanes);
    const std::int32_t base = take_base<Column>();
    visit_(Slice<Column>{height, whole, ragged, first_, lane_fields, base, columns, slot_});
    columns += (whole + ragged) * lanes;
    slot_ += (whole + ragged) * lanes * height;
  }

  template <class Column> void line(const Column*& columns) {
    const std::int64_t row = first_ + *word_++;
    const std::int64_t length = *word_++;
    const std::int32_t base = take_base<Column>();
    const Line<Column> found{row, length, base, columns, slot_};
    visit_(found);
    columns += found.padded_length();
    slot_ += found.padded_length();
  }

  const Visit& visit_;
  std::int64_t first_;
  std::int64_t rows_;
  const std::int32_t* word_;
  const std::uint16_t* half_;
  std::int64_t slot_;
};

/// Prefetches a panel's part of an array that has an item for each entry of `rows`, unless most of
/// that part is in runs, which are read in order anyway.
inline void prefetch_slotted(const SlicePattern& pattern, std::int64_t panel, const Rows& rows,
                             const void* array, std::int64_t item_bytes) {
  const SlicePattern::Panel& start = pattern.panels[panel];
  const SlicePattern::Panel& end = pattern.panels[panel + 1];
  const std::int64_t entries = rows.entries(start[slices::row], end[slices::row]);
  if (2 * (end[slices::slot] - start[slices::slot]) > entries) {
    prefetch(static_cast<const std::byte*>(array) + (rows.offsets[start[slices::row]] * item_bytes),
             entries * item_bytes);
  }
}

/// Calls `visit` with each Slice and Line of a panel, or with its Tiles: all that is in no run.
template <class Visit>
void for_each_slotted(const SlicePattern& pattern, std::int64_t panel, const Visit& visit) {
  SlotWalk<Visit>(pattern, panel, visit).walk();
}

} // namespace spardial::detail
