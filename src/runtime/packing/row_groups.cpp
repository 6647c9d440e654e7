#include "runtime/packing/row_groups.hpp"

#include "runtime/program/packed_format.hpp"

namespace spardial::detail {

RowGroups group_rows(const Rows& rows, std::int64_t width) {
  // Out of their order, a panel's rows of the result should still stay in the second-level cache.
  constexpr std::int64_t result_bytes = std::int64_t{64} << 10U;
  constexpr std::int64_t most_work = std::int64_t{1} << 13U;
  const PanelSize most{most_work,
                       std::max<std::int64_t>(result_bytes / rows.element_bytes / width, 48)};
  RowGroups grouped;
  std::vector<std::int64_t> panels;
  std::vector<std::int32_t> words;
  std::array<std::vector<RowGroup>, row_groups::tallest> by_height;
  std::int64_t row = 0;
  for (const std::int64_t last : cut_into_panels(rows, 0, rows.count, most)) {
    while (row < last) {
      for (std::int64_t left = rows.alike(row, last, 0); left > 0;) {
        const int height = next_height(left, row_groups::tallest);
        const std::int64_t length = rows.entries(row, row + 1);
        by_height[height - 1].push_back(
            {static_cast<std::int32_t>(row), static_cast<std::int32_t>(length)});
        grouped.entries_in_blocks += height > 1 ? height * length : 0;
        row += height;
        left -= height;
      }
    }
    sort_by_length(by_height[0]);
    panels.push_back(std::ssize(words));
    for (std::vector<RowGroup>& groups : by_height) {
      words.push_back(static_cast<std::int32_t>(groups.size()));
      std::ranges::transform(groups, std::back_inserter(words), &RowGroup::row);
      groups.clear();
    }
  }
  grouped.panels = SizedArray<std::int64_t>(panels);
  grouped.words = SizedArray<std::int32_t>(words);
  return grouped;
}

} // namespace spardial::detail
