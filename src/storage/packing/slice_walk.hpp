// Reading a pattern in slices, to move values in and out of it.
#pragma once

#include "storage/packing/slice_pattern.hpp"

#include <vector>

namespace spardial::detail {

/// Calls `visit(run, place)` for each run of a panel, and returns the words that follow them.
template <class Visit>
const std::int32_t* for_each_run(const SlicePattern& pattern, const SlicePattern::Panel& panel,
                                 const Visit& visit) {
  const std::int32_t* word = pattern.words.data() + panel[slices::word];
  std::int64_t place = panel[slices::place];
  for (std::int32_t left = *word++; left > 0; --left) {
    visit(Run{panel[slices::row] + word[0], word[1], {word + 3, word + 3 + word[2]}}, place);
    place += slices::first_diagonal + word[2];
    word += 3 + word[2];
  }
  return word;
}

template <class Visit> void for_each_run(const SlicePattern& pattern, const Visit& visit) {
  for (std::int64_t panel = 0; panel < pattern.panel_count(); ++panel) {
    for_each_run(pattern, pattern.panels[panel], visit);
  }
}

template <class Visit> class SlotWalk {
public:
  SlotWalk(const SlicePattern& pattern, std::int64_t panel, const Visit& visit)
      : visit_(visit), first_(pattern.panels[panel][slices::row]),
        rows_(pattern.panels[panel + 1][slices::row] - first_),
        word_(for_each_run(pattern, pattern.panels[panel], [](const Run&, std::int64_t) {})),
        half_(pattern.halves.data() + pattern.panels[panel][slices::half]),
        slot_(pattern.panels[panel][slices::slot]) {}

  void walk() {
    for (int height = 1; height <= slices::tallest; ++height) {
      section([&] { slice(height, half_); });
      section([&] { slice(height, word_); });
    }
    section([&] { line(half_); });
    section([&] { line(word_); });
    std::vector<std::int32_t> seen(*word_ > 0 ? rows_ : 0);
    section([&] { tile(seen); });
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
    const std::uint16_t* rows = half_ + 2;
    half_ = rows + (ragged > 0 ? 2 * lanes : lanes);
    const std::int32_t base = take_base<Column>();
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      const std::int64_t length = whole + (ragged > 0 ? rows[lanes + lane] : 0);
      for (std::int64_t below = 0; below < height; ++below) {
        const auto entry = visit_(first_ + rows[lane] + below);
        const std::int64_t slot = slot_ + (below * lanes) + lane;
        for (std::int64_t step = 0; step < length; ++step) {
          entry(step, base + columns[(step * lanes) + lane], slot + (step * height * lanes));
        }
      }
    }
    columns += (whole + ragged) * lanes;
    slot_ += (whole + ragged) * lanes * height;
  }

  template <class Column> void line(const Column*& columns) {
    const auto entry = visit_(first_ + *word_++);
    const std::int64_t length = *word_++;
    const std::int32_t base = take_base<Column>();
    for (std::int64_t step = 0; step < length; ++step) {
      entry(step, base + columns[step], slot_ + step);
    }
    const std::int64_t padded = (length + lanes - 1) / lanes * lanes;
    columns += padded;
    slot_ += padded;
  }

  void tile(std::vector<std::int32_t>& seen) {
    const std::int32_t base = *word_++;
    for (auto left = static_cast<std::uint32_t>(*word_++); left > 0; --left) {
      const auto both = static_cast<std::uint32_t>(*word_++);
      const std::uint32_t row = both & 0xFFFFU;
      visit_(first_ + row)(seen[row]++, base + static_cast<std::int32_t>(both >> 16U), slot_++);
    }
  }

  const Visit& visit_;
  std::int64_t first_;
  std::int64_t rows_;
  const std::int32_t* word_;
  const std::uint16_t* half_;
  std::int64_t slot_;
};

/// For each entry of a panel that is in no run, calls `visit(row)(rank in the row, column, slot)`.
/// One result of `visit` may serve several entries.
template <class Visit>
void for_each_slot(const SlicePattern& pattern, std::int64_t panel, const Visit& visit) {
  SlotWalk<Visit>(pattern, panel, visit).walk();
}

} // namespace spardial::detail
