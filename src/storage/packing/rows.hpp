// A CSR matrix with sorted, unique indices, as the inspector reads it.
#pragma once

#include "storage/integers.hpp"

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace spardial::detail {

struct Rows {
  std::int64_t count = 0;
  std::int64_t cols = 0;
  std::int64_t element_bytes = 0;
  IntegerReader offsets;
  const std::int32_t* columns = nullptr;

  [[nodiscard]] std::int64_t entries(std::int64_t first, std::int64_t last) const {
    return offsets[last] - offsets[first];
  }

  [[nodiscard]] std::int64_t size() const { return entries(0, count); }

  [[nodiscard]] std::span<const std::int32_t> operator[](std::int64_t row) const {
    return {columns + offsets[row], columns + offsets[row + 1]};
  }

  /// How many rows from `first` on, and before `last`, have the columns of the one before plus
  /// `shift`. The first itself counts.
  [[nodiscard]] std::int64_t alike(std::int64_t first, std::int64_t last, int shift) const {
    const auto follows = [shift](std::int32_t a, std::int32_t b) { return b - a == shift; };
    std::int64_t row = first + 1;
    while (row < last && std::ranges::equal((*this)[row - 1], (*this)[row], follows)) {
      ++row;
    }
    return row - first;
  }
};

/// Consecutive rows with the same columns, known by the first.
struct RowGroup {
  std::int32_t row = 0;
  std::int32_t length = 0;
};

/// How many of `count` rows with the same columns go into the next group. No row is left alone.
constexpr int next_height(std::int64_t count, int tallest) {
  return static_cast<int>(count == tallest + 1 ? tallest - 1
                                               : std::min<std::int64_t>(count, tallest));
}

/// Sorts groups by length, longest first. Equal ones keep their order.
void sort_by_length(std::vector<RowGroup>& groups);

struct PanelSize {
  /// Work is counted in entries, with a few more for each row.
  std::int64_t work = 0;
  std::int64_t rows = 0;
};

/// Cuts a range of rows into panels of equal work, at most about this size, and returns the end of
/// each. Their number suits two or four threads.
std::vector<std::int64_t> cut_into_panels(const Rows& rows, std::int64_t first, std::int64_t last,
                                          PanelSize max_size);

} // namespace spardial::detail
