#include "storage/entries.hpp"

#include <algorithm>
#include <numeric>

namespace spardial::detail {

SortedEntries::SortedEntries(const TensorType& type, const Descriptor& shape,
                             const Coordinates& coordinates, std::int64_t count, Source source)
    : type_(type), coordinates_(coordinates), count_(count) {
  for (std::int64_t entry = 1; entry < count; ++entry) {
    if (precedes(entry, entry - 1)) {
      sort(shape, source);
      return;
    }
  }
}

bool SortedEntries::precedes(std::int64_t a, std::int64_t b) const {
  const int level = first_difference(a, b);
  return level == type_.level_count ? a < b : coordinate(a, level) < coordinate(b, level);
}

// Runs a counting sort on the outermost level, then a comparison sort of each bucket. A bucket
// spans several coordinates where the extent far exceeds the entries, so memory follows the
// entries.
void SortedEntries::sort(const Descriptor& shape, Source source) {
  Point extents{};
  std::int64_t places = 1;
  bool has_keys = true;
  for (int level = 0; level < type_.level_count; ++level) {
    extents[level] = level_extent(type_.level(level), shape);
    has_keys = has_keys && !__builtin_mul_overflow(places, extents[level], &places);
  }
  const std::int64_t outer_extent = extents[0];
  int shift = 0;
  while (((outer_extent - 1) >> shift) > 2 * count_) {
    ++shift;
  }
  const std::int64_t buckets = ((outer_extent - 1) >> shift) + 1;
  const auto bucket_of = [&](std::int64_t entry) { return coordinate(entry, 0) >> shift; };

  const WorkArray<std::int64_t> next(buckets, source);
  std::fill_n(next.data(), buckets, 0);
  for (std::int64_t entry = 0; entry < count_; ++entry) {
    ++next[bucket_of(entry)];
  }
  const WorkArray<Place> keys(has_keys ? *std::max_element(next.data(), next.data() + buckets) : 0,
                              source);
  std::exclusive_scan(next.data(), next.data() + buckets, next.data(), std::int64_t{0});
  order_ = WorkArray<std::int64_t>(count_, source);
  for (std::int64_t entry = 0; entry < count_; ++entry) {
    order_[next[bucket_of(entry)]++] = entry;
  }

  const auto before = [this](std::int64_t a, std::int64_t b) { return precedes(a, b); };
  for (std::int64_t bucket = 0; bucket < buckets; ++bucket) {
    std::int64_t* first = order_.data() + (bucket == 0 ? 0 : next[bucket - 1]);
    std::int64_t* last = order_.data() + next[bucket];
    if (std::is_sorted(first, last, before)) {
      continue;
    }
    if (has_keys) {
      sort_by_keys({first, last}, extents, keys.data());
    } else {
      std::sort(first, last, before);
    }
  }
}

// A key stands for all of an entry's coordinates, which are then fetched and divided only once.
void SortedEntries::sort_by_keys(std::span<std::int64_t> entries, const Point& extents,
                                 Place* places) const {
  std::ranges::transform(entries, places, [&](std::int64_t entry) {
    std::int64_t key = 0;
    for (int level = 0; level < type_.level_count; ++level) {
      key = (key * extents[level]) + coordinate(entry, level);
    }
    return Place{key, entry};
  });
  std::sort(places, places + entries.size());
  std::ranges::transform(std::span(places, entries.size()), entries.begin(), &Place::entry);
}

} // namespace spardial::detail
