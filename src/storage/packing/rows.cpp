#include "storage/packing/rows.hpp"

#include <array>
#include <numeric>
#include <ranges>

namespace spardial::detail {

void sort_by_length(std::vector<RowGroup>& groups) {
  // A counting sort is several times faster than comparing. Its first bucket has all the long rows.
  constexpr std::int32_t long_row = 127;
  const auto bucket = [&](const RowGroup& group) {
    return long_row - std::min(group.length, long_row);
  };
  std::array<std::int64_t, long_row + 2> starts{};
  for (const RowGroup& group : groups) {
    ++starts[bucket(group) + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<RowGroup> sorted(groups.size());
  for (const RowGroup& group : groups) {
    sorted[starts[bucket(group)]++] = group;
  }
  std::sort(sorted.begin(), sorted.begin() + starts[0], [](RowGroup a, RowGroup b) {
    return a.length != b.length ? a.length > b.length : a.row < b.row;
  });
  groups = std::move(sorted);
}

std::vector<std::int64_t> cut_into_panels(const Rows& rows, std::int64_t first, std::int64_t last,
                                          PanelSize max_size) {
  constexpr std::int64_t row_cost = 2;
  const auto work = [&](std::int64_t from, std::int64_t to) {
    return rows.entries(from, to) + (row_cost * (to - from));
  };
  std::int64_t left =
      std::max(work(first, last) / max_size.work, (last - first) / max_size.rows) + 1;
  left = left > 2 ? (left + 3) / 4 * 4 : left;
  std::vector<std::int64_t> ends;
  for (; first < last; first = ends.back(), --left) {
    const std::int64_t wanted = work(first, last) / std::max<std::int64_t>(left, 1);
    const auto candidates = std::views::iota(first + 1, std::min(last, first + max_size.rows));
    const auto is_short = [&](std::int64_t end) { return work(first, end) < wanted; };
    ends.push_back(first + 1 +
                   static_cast<std::int64_t>(std::ranges::partition_point(candidates, is_short) -
                                             candidates.begin()));
  }
  return ends;
}

} // namespace spardial::detail
