// A pattern in row groups, as packed_format.hpp describes them, and the inspector that makes one.
#pragma once

#include "storage/packing/array.hpp"
#include "storage/packing/forced_layout.hpp"
#include "storage/packing/packed_format.hpp"
#include "storage/packing/rows.hpp"
#include "support/element_types.hpp"

#include <spardial/optimize.hpp>

#include <array>

namespace spardial::detail {

struct RowGroups {
  using Panel = std::array<std::int64_t, row_groups::panel_fields>;

  SizedArray<Panel> panels;
  SizedArray<std::int32_t> words;
  SizedArray<std::int32_t> columns;
  bool is_clustered = false;
  /// The count of entries in each section.
  std::array<std::int64_t, row_groups::sections> entries{};

  [[nodiscard]] std::int64_t panel_count() const { return panels.size() - 1; }
  [[nodiscard]] std::int64_t bytes() const {
    return panels.bytes() + words.bytes() + columns.bytes();
  }
};

/// `width` is that of the dense matrix.
RowGroups group_rows(const Rows& rows, std::int64_t width, ForcedLayout forced);

/// Returns the values in the order of the slots. `source` has the values of `rows`, which has the
/// pattern.
SizedArray<std::byte> pack_values(const RowGroups& groups, const Rows& rows, const void* source,
                                  ElementType element);

/// For each entry, calls `visit(row)(rank in the row, column, slot)`. One result of `visit` may
/// serve several entries.
template <class Visit> void for_each_slot(const RowGroups& groups, const Visit& visit) {
  const std::int32_t* word = groups.words.data();
  const std::int32_t* columns = groups.columns.data();
  std::int64_t slot = 0;
  for (std::int64_t position = 0; position < groups.panel_count() * row_groups::sections;
       ++position) {
    const std::int64_t height = row_groups::heights[position % row_groups::sections];
    const bool is_tiled = position % row_groups::sections == row_groups::tiles;
    std::vector<std::int64_t> seen(is_tiled ? word[1] : 0);
    const std::int64_t first = word[0];
    word += is_tiled ? 2 : 0;
    for (std::int32_t left = *word++; left > 0; --left, word += 2) {
      const std::int64_t length = word[1];
      const std::int64_t before = is_tiled ? (seen[word[0] - first] += length) - length : 0;
      for (std::int64_t below = 0; below < height; ++below) {
        const auto entry = visit(word[0] + below);
        for (std::int64_t rank = 0; rank < length; ++rank) {
          entry(before + rank, columns[rank], slot + (rank * height) + below);
        }
      }
      columns += length;
      slot += length * height;
    }
  }
}

} // namespace spardial::detail
