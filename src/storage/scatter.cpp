// Each task counts its part of the list, and then places it. A large list in no order goes in two
// passes that each stay in the cache: into groups of neighbouring segments, and then within each.
#include "storage/scatter.hpp"

#include "storage/shares.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <utility>

namespace spardial::detail {
namespace {

constexpr double work_per_scattered_entry = 1;
constexpr std::int64_t scatter_batch = 256;
constexpr std::int64_t min_grouped_entries = 500'000;
constexpr std::int64_t wanted_group_entries = 16'384;
constexpr std::int64_t min_group_entries = 256;

constexpr std::int64_t low_bits(int count) { return (std::int64_t{1} << count) - 1; }

int bits_of(std::int64_t number) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(number)));
}

// Gives each entry's segment and stored index, a batch at a time. The loops that count and place
// then depend neither on the list's integer types nor on the grouping.
struct EntryStream {
  IntegerReader outer;
  IntegerReader inner;
  ValueArray values;
  Grouping grouping{};
  /// Whether `outer` and `inner` are the same array, of the indices that a grouping has stored.
  bool is_within_group = false;

  const std::uint32_t* read_segments(PositionRange batch, std::uint32_t* buffer) const {
    const int shift = is_within_group ? grouping.inner_bits : grouping.shift;
    if (shift == 0 && outer.is_narrow()) {
      return static_cast<const std::uint32_t*>(outer.address_of(batch.begin));
    }
    outer.visit([&](const auto* list) {
      std::transform(list + batch.begin, list + batch.end, buffer,
                     [shift](auto index) { return static_cast<std::uint32_t>(index >> shift); });
    });
    return buffer;
  }

  template <class Index> const Index* read_indices(PositionRange batch, Index* buffer) const {
    const bool is_unchanged = !is_within_group && grouping.shift == 0;
    if (is_unchanged && inner.is_narrow() == (sizeof(Index) == 4)) {
      return static_cast<const Index*>(inner.address_of(batch.begin));
    }
    convert_integers({buffer, element_type_of<Index>()}, inner.from(batch.begin), batch.size());
    const int bits = grouping.inner_bits;
    if (is_within_group) {
      const auto mask = static_cast<Index>(low_bits(bits));
      std::for_each_n(buffer, batch.size(), [mask](Index& index) { index &= mask; });
    } else if (!is_unchanged) {
      const auto mask = static_cast<Index>(low_bits(grouping.shift));
      outer.visit([&](const auto* list) {
        std::transform(list + batch.begin, list + batch.end, buffer, buffer,
                       [=](Index high, Index low) { return ((high & mask) << bits) | low; });
      });
    }
    return buffer;
  }
};

struct ScatterTarget {
  IntegerWriter indices;
  ValueArray values;
  ElementType element;
};

void count_entries(const EntryStream& stream, PositionRange entries, IntegerWriter counts) {
  std::array<std::uint32_t, scatter_batch> buffer;
  for (std::int64_t first = entries.begin; first < entries.end; first += scatter_batch) {
    const std::int64_t size = std::min(scatter_batch, entries.end - first);
    const std::uint32_t* segments = stream.read_segments({first, first + size}, buffer.data());
    counts.visit([=](auto* counters) {
#pragma GCC unroll 4
      for (std::int64_t k = 0; k < size; ++k) {
        ++counters[segments[k]];
      }
    });
  }
}

// Positions are taken in a loop of their own. Its loads then wait for no store whose address is
// still unknown, and the cache misses of the whole batch overlap.
template <std::int64_t Size, class Offset, class Index>
void place_batch(const std::uint32_t* segments, const Index* indices, const std::byte* values,
                 std::int64_t count, Offset* next, Index* to_indices, std::byte* to_values) {
  std::array<Offset, scatter_batch> positions;
#pragma GCC unroll 4
  for (std::int64_t k = 0; k < count; ++k) {
    const Offset position = next[segments[k]]++;
    positions[k] = position;
    __builtin_prefetch(to_indices + position, 1);
    __builtin_prefetch(to_values + (position * Size), 1);
  }
#pragma GCC unroll 4
  for (std::int64_t k = 0; k < count; ++k) {
    const std::int64_t position = positions[k];
    to_indices[position] = indices[k];
    std::memcpy(to_values + (position * Size), values + (k * Size), Size);
  }
}

// `next` holds the next free position of each segment.
void place_entries(const EntryStream& stream, PositionRange entries, IntegerWriter next,
                   const ScatterTarget& target) {
  target.indices.visit([&]<class Index>(Index* to_indices) {
    std::array<std::uint32_t, scatter_batch> segment_buffer;
    std::array<Index, scatter_batch> index_buffer;
    for (std::int64_t first = entries.begin; first < entries.end; first += scatter_batch) {
      const PositionRange batch{first, std::min(first + scatter_batch, entries.end)};
      const std::uint32_t* segments = stream.read_segments(batch, segment_buffer.data());
      const Index* indices = stream.read_indices(batch, index_buffer.data());
      next.visit([&](auto* positions) {
        with_value_size(size_of(target.element), [&](auto size) {
          place_batch<size>(segments, indices, static_cast<std::byte*>(stream.values[first]),
                            batch.size(), positions, to_indices,
                            static_cast<std::byte*>(target.values[0]));
        });
      });
    }
  });
}

void zero_counts(IntegerWriter counts, std::int64_t segments) {
  counts.visit([&](auto* counters) { std::fill_n(counters, segments, 0); });
}

void counts_to_starts(IntegerWriter counts, std::int64_t segments, std::int64_t start) {
  counts.visit([&]<class Offset>(Offset* counters) {
    std::exclusive_scan(counters, counters + segments, counters, static_cast<Offset>(start));
  });
}

// The last task counts in the offsets themselves: each segment's start is stored in the slot of its
// end, and advances to the end as its entries are placed.
class CountingSort {
public:
  CountingSort(const EntryStream& stream, std::int64_t count, std::int64_t segments,
               IntegerWriter offsets, int tasks, Source source)
      : stream_(stream), count_(count), offsets_(offsets), tasks_(tasks),
        stride_(((segments * size_of(offsets.type()) / alignment) + 1) * alignment),
        counters_(stride_ * (tasks - 1), source) {
    offsets.set(0, 0);
    run_tasks(tasks, [&](int task) {
      zero_counts(counters_of(task), segments);
      count_entries(stream, share_of(count, task, tasks), counters_of(task));
    });
    if (tasks == 1) {
      counts_to_starts(counters_of(0), segments, 0);
      return;
    }
    offsets.from(1).visit([&]<class Offset>(Offset* last) {
      auto* const others = reinterpret_cast<Offset*>(counters_.data());
      const std::int64_t stride = stride_ / size_of(offsets.type());
      Offset start = 0;
      for (std::int64_t segment = 0; segment < segments; ++segment) {
        for (int task = 0; task + 1 < tasks; ++task) {
          start += std::exchange(others[(task * stride) + segment], start);
        }
        start += std::exchange(last[segment], start);
      }
    });
  }

  /// Where each segment starts, until the entries are placed.
  [[nodiscard]] IntegerReader starts() const { return counters_of(0); }

  void place(const ScatterTarget& target) const {
    run_tasks(tasks_, [&](int task) {
      place_entries(stream_, share_of(count_, task, tasks_), counters_of(task), target);
    });
  }

private:
  [[nodiscard]] IntegerWriter counters_of(int task) const {
    return task + 1 == tasks_ ? offsets_.from(1)
                              : IntegerWriter(&counters_[task * stride_], offsets_.type());
  }

  EntryStream stream_;
  std::int64_t count_;
  IntegerWriter offsets_;
  int tasks_;
  /// The bytes between two tasks' counters, which share no cache line.
  std::int64_t stride_;
  WorkArray<std::byte> counters_;
};

// Whether an entry's segment is often far from those of all entries a little later in the list. A
// mesh numbered with care is not scattered, though each element reaches into several planes.
bool is_scattered(const MatrixArrays& list) {
  constexpr std::int64_t samples = 64;
  constexpr PositionRange later{256, 384};
  constexpr std::int64_t near = 128;
  std::int64_t far = 0;
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    const std::int64_t entry = sample * ((list.count / samples) | 1);
    bool is_far = true;
    for (std::int64_t k = later.begin; k < later.end; ++k) {
      is_far &= std::abs(list.outer[entry] - list.outer[entry + k]) > near;
    }
    far += is_far;
  }
  return far > samples / 3;
}

// Returns false, with nothing written, where one pass is quicker or two would need much memory.
bool scatter_in_two_passes(const MatrixArrays& list, IntegerWriter offsets,
                           const ScatterTarget& target, int one_pass_tasks, Source source) {
  if (list.count < min_grouped_entries) {
    return false;
  }
  const std::int64_t segments = list.outer_extent();
  const int tasks = tasks_for(list.count, work_per_scattered_entry);
  const std::int64_t group_segments = segments / (list.count / wanted_group_entries);
  const ElementType key_type = target.indices.is_narrow() ? ElementType::u32 : ElementType::i64;
  const int inner_bits = bits_of(list.inner_extent() - 1);
  const int shift =
      std::min(bits_of(group_segments), bits_of(largest_value(key_type)) - inner_bits);
  const std::int64_t groups = ((segments - 1) >> shift) + 1;
  const bool lacks_tasks = 2 * one_pass_tasks <= tasks;
  if (shift == 0 || groups > list.count / min_group_entries ||
      !(lacks_tasks || is_scattered(list))) {
    return false;
  }

  const Grouping grouping{shift, inner_bits};
  const WorkArray<std::int64_t> starts(groups + 1, source);
  const IntegerWriter group_offsets(starts.data(), ElementType::i64);
  const CountingSort by_group({list.outer, list.inner, list.values, grouping}, list.count, groups,
                              group_offsets, tasks, source);
  std::int64_t largest = list.count - by_group.starts()[groups - 1];
  for (std::int64_t group = 1; group < groups; ++group) {
    largest = std::max(largest, by_group.starts()[group] - by_group.starts()[group - 1]);
  }
  if (largest > std::max(list.count / 8 / tasks, 4 * wanted_group_entries)) {
    return false;
  }
  const WorkArray<std::byte> keys(largest * tasks * size_of(key_type), source);
  const WorkArray<std::byte> values(largest * tasks * size_of(target.element), source);
  by_group.place(target);

  offsets.set(0, 0);
  run_tasks(tasks, [&](int task) {
    const IntegerReader own_keys = IntegerReader(keys.data(), key_type).from(largest * task);
    const ValueArray own_values(&values[largest * task * size_of(target.element)], target.element);
    const EntryStream stream{own_keys, own_keys, own_values, grouping, true};
    const PositionRange own = share_of_segments(group_offsets, groups, task, tasks);
    for (std::int64_t group = own.begin; group < own.end; ++group) {
      const std::int64_t begin = starts[group];
      const std::int64_t size = starts[group + 1] - begin;
      copy_bytes(own_keys.data(), target.indices.address_of(begin), size * size_of(key_type));
      copy_bytes(own_values[0], target.values[begin], size * size_of(target.element));
      const IntegerWriter next = offsets.from((group << shift) + 1);
      const std::int64_t members = std::min(low_bits(shift) + 1, segments - (group << shift));
      zero_counts(next, members);
      count_entries(stream, {0, size}, next);
      counts_to_starts(next, members, begin);
      place_entries(stream, {0, size}, next, target);
    }
  });
  return true;
}

} // namespace

void scatter_entries(const MatrixArrays& list, Grouping grouping, std::int64_t counter_bytes,
                     OwnedTensor& result) {
  const TensorType& type = result.type();
  const std::int64_t segments = level_extent(type.level(0), result.descriptor());
  const IntegerWriter offsets = result.allocate_offsets(1, segments);
  const ScatterTarget target{result.allocate_indices(1, list.count),
                             result.allocate_values(list.count), type.element};
  const std::int64_t affordable = 1 + (counter_bytes / size_of(type.offset) / (segments + 1));
  const int tasks =
      task_count(work_per_scattered_entry * static_cast<double>(list.count), affordable);
  if (grouping.shift > 0 || !scatter_in_two_passes(list, offsets, target, tasks, result.source())) {
    CountingSort({list.outer, list.inner, list.values, grouping}, list.count, segments, offsets,
                 tasks, result.source())
        .place(target);
  }
}

} // namespace spardial::detail
