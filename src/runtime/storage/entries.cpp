#include "runtime/storage/entries.hpp"

#include <algorithm>
#include <numeric>

namespace spardial::detail {

SortedEntries::SortedEntries(const TensorType& type, const Descriptor& shape,
                             const Coordinates& coordinates, std::int64_t count, Source source)
    : type_(type), coordinates_(coordinates), count_(count) {
  for (std::int64_t entry = 1; entry < count; ++entry) {
    if (precedes(entry, entry - 1)) {
      sort(level_extent(type.level(0), shape), source);
      return;
    }
  }
}

bool SortedEntries::precedes(std::int64_t a, std::int64_t b) const {
  const int level = first_difference(a, b);
  return level == type_.level_count ? a < b : coordinate(a, level) < coordinate(b, level);
}

// A counting sort on the outermost level, then a comparison sort of each bucket. A bucket spans
// several coordinates where the extent far exceeds the entries, so memory follows the entries.
void SortedEntries::sort(std::int64_t outer_extent, Source source) {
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
  std::exclusive_scan(next.data(), next.data() + buckets, next.data(), std::int64_t{0});
  order_ = WorkArray<std::int64_t>(count_, source);
  for (std::int64_t entry = 0; entry < count_; ++entry) {
    order_[next[bucket_of(entry)]++] = entry;
  }

  const auto before = [this](std::int64_t a, std::int64_t b) { return precedes(a, b); };
  for (std::int64_t bucket = 0; bucket < buckets; ++bucket) {
    std::int64_t* first = order_.data() + (bucket == 0 ? 0 : next[bucket - 1]);
    std::int64_t* last = order_.data() + next[bucket];
    if (!std::is_sorted(first, last, before)) {
      std::sort(first, last, before);
    }
  }
}

} // namespace spardial::detail
