// Short segments go in batches that stay in the cache. Each entry is ranked within its segment, and
// one loop then moves the whole batch. Where there are repeats, as in a mesh, a table merges
// them first, so that few entries are left to rank. Long segments get a radix sort.
#include "storage/sort_segments.hpp"

#include "storage/index_scans.hpp"
#include "storage/key_sorts.hpp"
#include "storage/matrix_arrays.hpp"
#include "storage/repeat_sum.hpp"
#include "storage/shares.hpp"
#include "storage/vector_clones.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

namespace spardial::detail {
namespace {

constexpr double work_per_sorted_entry = 2;
constexpr int batch_capacity = 2048;
constexpr int hash_bits = 13;
constexpr std::int64_t max_value_bytes = 16;

// A segment that is at least this long, and more than a task's share, is sorted by all tasks.
constexpr std::int64_t min_shared_length = 1 << 16;

template <class Key> struct Batch {
  int segments;
  /// Segment s is [starts[s], starts[s + 1]).
  std::array<int, batch_capacity + 1> starts;
  std::array<Key, batch_capacity + rank_padding> keys;
  std::array<Key, batch_capacity + rank_padding> ranks;
  std::array<Key, batch_capacity> moved_keys;
  alignas(max_value_bytes) std::array<std::byte, batch_capacity * max_value_bytes> values;

  std::array<std::uint16_t, 1U << hash_bits> table;
  std::array<std::uint16_t, batch_capacity> group_of;
  std::array<WideSum, batch_capacity> sums;

  std::array<KeyedPosition<Key>, batch_capacity> items;
  std::array<KeyedPosition<Key>, batch_capacity> spare_items;
  std::array<Key, max_digits> counters;

  /// A mark for each inner coordinate, or null where that would take too much memory.
  Key* marks;
  std::int64_t mark_count;
  /// The marks from here on are unused. It is 0 until they have been cleared.
  Key next_mark;

  [[nodiscard]] int size() const { return starts[segments]; }
};

// Ranks a segment as rank_keys() does, in linear time.
template <class Key> void rank_by_radix(Batch<Key>& batch, int begin, int end) {
  Key low = batch.keys[begin];
  Key high = low;
  Key falls = 0;
  for (int at = begin + 1; at < end; ++at) {
    low = std::min(low, batch.keys[at]);
    high = std::max(high, batch.keys[at]);
    falls |= batch.keys[at] <= batch.keys[at - 1];
  }
  if (falls == 0) {
    std::iota(batch.ranks.data() + begin, batch.ranks.data() + end, begin);
    return;
  }
  for (int at = begin; at < end; ++at) {
    batch.items[at - begin] = {batch.keys[at], at};
  }
  const KeyedPosition<Key>* sorted = radix_sort(batch.items.data(), batch.spare_items.data(),
                                                end - begin, low, high, batch.counters.data(), 1);
  Key previous = -1;
  Key rank = begin;
  for (int at = begin; at < end; ++at) {
    const auto [key, position] = sorted[at - begin];
    rank = std::exchange(previous, key) == key ? rank : at;
    batch.ranks[position] = rank;
  }
}

// Finds each entry's place in the sorted batch. Returns false if a segment has repeats.
template <class Key, int VectorBytes> bool rank_batch(Batch<Key>* batch) {
  for (int segment = 0, segments = batch->segments; segment < segments; ++segment) {
    const int begin = batch->starts[segment];
    const int length = batch->starts[segment + 1] - begin;
    if (length <= max_ranked_keys) {
      rank_keys<VectorBytes>(batch->keys.data() + begin, length, Key{begin},
                             batch->ranks.data() + begin);
    } else {
      rank_by_radix(*batch, begin, begin + length);
    }
  }
  // Equal keys share the lowest of their places, which lowers the sum.
  const int size = batch->size();
  return std::accumulate(batch->ranks.data(), batch->ranks.data() + size, Key{0}) ==
         size * (size - 1) / 2;
}

template <class Key> std::uint32_t hash_of_key(Key key) {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  return (static_cast<std::uint64_t>(key) * golden_ratio) >> (64 - hash_bits);
}

// Numbers the distinct keys of each segment, and leaves only those in the batch. Each key is marked
// with its number. The numbers only rise, so an earlier segment's mark need not be cleared.
template <class Key> void merge_by_marks(Batch<Key>& batch) {
  Key* const marks = batch.marks;
  if (batch.next_mark == 0) {
    std::fill_n(marks, batch.mark_count, -1);
  }
  const Key base = batch.next_mark;
  Key next = base;
  std::int64_t at = 0;
  for (int segment = 0, segments = batch.segments; segment < segments; ++segment) {
    const Key first = next;
    for (const std::int64_t end = batch.starts[segment + 1]; at < end; ++at) {
      Key& mark = marks[batch.keys[at]];
      // Whether a key is new cannot be predicted, so a mask decides.
      const Key is_new = (mark - first) >> ((8 * sizeof(Key)) - 1);
      const Key number = std::max(mark, next & is_new);
      mark = number;
      batch.group_of[at] = static_cast<std::uint16_t>(number - base);
      next -= is_new;
    }
    batch.starts[segment + 1] = static_cast<int>(next - base);
  }
  batch.next_mark = next;
#pragma GCC unroll 4
  for (std::int64_t k = 0; k < at; ++k) {
    batch.moved_keys[batch.group_of[k]] = batch.keys[k];
  }
  std::copy_n(batch.moved_keys.data(), batch.size(), batch.keys.data());
}

// As merge_by_marks(), with a hash table of the numbers plus 1. One from an earlier segment counts
// as a free slot.
template <class Key> void merge_by_hashing(Batch<Key>& batch) {
  batch.table.fill(0);
  Key* const distinct = batch.ranks.data();
  distinct[0] = 0;
  std::uint32_t next = 1;
  std::int64_t at = 0;
  for (int segment = 0, segments = batch.segments; segment < segments; ++segment) {
    const std::uint32_t first = next;
    for (const std::int64_t end = batch.starts[segment + 1]; at < end; ++at) {
      const Key key = batch.keys[at];
      std::uint32_t slot = hash_of_key(key);
      std::uint32_t found = batch.table[slot];
      Key is_taken = -Key{found >= first};
      while (((distinct[found] ^ key) & is_taken) != 0) [[unlikely]] {
        slot = (slot + 1) % batch.table.size();
        found = batch.table[slot];
        is_taken = -Key{found >= first};
      }
      const auto number = static_cast<std::uint32_t>(next ^ ((next ^ found) & is_taken));
      batch.table[slot] = static_cast<std::uint16_t>(number);
      batch.group_of[at] = static_cast<std::uint16_t>(number - 1);
      distinct[next] = key;
      next += static_cast<std::uint32_t>(1 + is_taken);
    }
    batch.starts[segment + 1] = static_cast<int>(next - 1);
  }
  std::copy_n(distinct + 1, batch.size(), batch.keys.data());
}

template <std::int64_t Size, class Key> void move_to_ranks(Batch<Key>& batch, void* values) {
  const std::int64_t size = batch.size();
#pragma GCC unroll 2
  for (std::int64_t at = 0; at < size; ++at) {
    const std::int64_t rank = batch.ranks[at];
    batch.moved_keys[rank] = batch.keys[at];
    std::memcpy(static_cast<std::byte*>(values) + (rank * Size), &batch.values[at * Size], Size);
  }
}

template <class Key> class SegmentSorter {
public:
  explicit SegmentSorter(OwnedTensor& matrix)
      : matrix_(matrix), element_(matrix.type().element),
        segments_(level_size(matrix.type(), matrix.descriptor(), 0)),
        offsets_(matrix.descriptor().axis(1).offsets, matrix.type().offset),
        indices_(matrix.descriptor().axis(1).indices, matrix.type().index),
        values_(matrix.descriptor().values, element_),
        tasks_(tasks_for_segments(offsets_, segments_, work_per_sorted_entry)),
        shares_(tasks_, matrix.source()), kept_(tasks_, matrix.source()) {}

  void run() {
    sort_long_segments();
    sort_batches();
    std::int64_t count = 0;
    for (int task = 0; task < tasks_; ++task) {
      shares_[task].overflow.check(matrix_.operation(), element_);
      shares_[task].gap = kept_[task].begin - count;
      count += kept_[task].size();
    }
    if (count < matrix_.descriptor().size) {
      run_tasks(tasks_, [&](int task) {
        lower_integers(offsets_.from(1), shares_[task].segments, shares_[task].gap);
      });
      matrix_.keep_entries({kept_.data(), static_cast<std::size_t>(tasks_)});
    }
  }

private:
  using Item = KeyedPosition<Key>;

  struct Share {
    PositionRange segments;
    /// The lengths of the longest unsorted segments that the task sorts alone, and with all others.
    std::int64_t longest_own = 0;
    std::int64_t longest_shared = 0;
    /// Where the task's workspace for long segments starts.
    std::int64_t room = 0;
    /// How many repeats the tasks before this one have removed.
    std::int64_t gap = 0;
    SumOverflow overflow{};
  };

  [[nodiscard]] bool is_shared(std::int64_t length) const {
    return length >= std::max(min_shared_length, matrix_.descriptor().size / threads_);
  }

  template <class Visit> void for_each_long_unsorted(PositionRange segments, Visit visit) const {
    for (std::int64_t segment = segments.begin; segment < segments.end; ++segment) {
      const PositionRange range{offsets_[segment], offsets_[segment + 1]};
      if (range.size() > batch_capacity && indices_.visit([&](const auto* indices) {
            return !std::is_sorted(indices + range.begin, indices + range.end);
          })) {
        visit(range);
      }
    }
  }

  // The room for one array of items, or for the values, which reuse the array that is left over.
  [[nodiscard]] std::int64_t half_room(std::int64_t length) const {
    const std::int64_t bytes = length * std::max<std::int64_t>(sizeof(Item), size_of(element_));
    return (bytes + alignment - 1) / alignment * alignment;
  }

  [[nodiscard]] std::int64_t room_for(std::int64_t length, int tasks) const {
    return length == 0 ? 0 : (2 * half_room(length)) + (tasks * max_digits * sizeof(Key));
  }

  void sort_long_segment(PositionRange range, std::byte* room, int tasks) const {
    const std::int64_t length = range.size();
    auto* const items = reinterpret_cast<Item*>(room);
    auto* const spare = reinterpret_cast<Item*>(room + half_room(length));
    auto* const counters = reinterpret_cast<Key*>(room + (2 * half_room(length)));
    const IntegerWriter indices = indices_.from(range.begin);
    run_tasks(tasks, [&](int task) {
      const auto [begin, end] = share_of(length, task, tasks);
      Key bits = 0;
      for (std::int64_t at = begin; at < end; ++at) {
        items[at] = {static_cast<Key>(indices[at]), static_cast<Key>(at)};
        bits |= items[at].key;
      }
      counters[task] = bits;
    });
    const Key high = std::accumulate(counters, counters + tasks, Key{0}, std::bit_or<>());
    const Item* const sorted = radix_sort(items, spare, length, Key{0}, high, counters, tasks);
    const ValueArray moved(sorted == items ? spare : items, element_);
    const ValueArray values(values_[range.begin], element_);
    run_tasks(tasks, [&](int task) {
      const auto [begin, end] = share_of(length, task, tasks);
      for (std::int64_t at = begin; at < end; ++at) {
        indices.set(at, sorted[at].key);
        moved.set(at, values[sorted[at].position]);
      }
    });
    run_tasks(tasks, [&](int task) {
      const PositionRange own = share_of(length, task, tasks);
      copy_bytes(values[own.begin], moved[own.begin], own.size() * size_of(element_));
    });
  }

  // Divides the segments among the tasks, and sorts those that no batch can hold.
  void sort_long_segments() {
    run_tasks(tasks_, [&](int task) {
      Share share{share_of_segments(offsets_, segments_, task, tasks_)};
      for_each_long_unsorted(share.segments, [&](PositionRange range) {
        std::int64_t& longest = is_shared(range.size()) ? share.longest_shared : share.longest_own;
        longest = std::max(longest, range.size());
      });
      shares_[task] = share;
      kept_[task].begin = offsets_[share.segments.begin];
    });
    std::int64_t own_bytes = 0;
    std::int64_t shared_bytes = 0;
    for (int task = 0; task < tasks_; ++task) {
      shares_[task].room = own_bytes;
      own_bytes += room_for(shares_[task].longest_own, 1);
      shared_bytes = std::max(shared_bytes, room_for(shares_[task].longest_shared, threads_));
    }
    if (own_bytes + shared_bytes == 0) {
      return;
    }
    const WorkArray<std::byte> room(std::max(own_bytes, shared_bytes), matrix_.source());
    for (int task = 0; task < tasks_; ++task) {
      if (shares_[task].longest_shared > 0) {
        for_each_long_unsorted(shares_[task].segments, [&](PositionRange range) {
          if (is_shared(range.size())) {
            sort_long_segment(range, room.data(), threads_);
          }
        });
      }
    }
    run_tasks(tasks_, [&](int task) {
      if (shares_[task].longest_own > 0) {
        for_each_long_unsorted(shares_[task].segments, [&](PositionRange range) {
          sort_long_segment(range, &room[shares_[task].room], 1);
        });
      }
    });
  }

  // Sorts the entries from `begin` on, and writes them from `to` on. Returns whether any were
  // repeats. `expects_repeats` only saves time.
  bool sort_batch(Batch<Key>& batch, std::int64_t begin, std::int64_t to, bool expects_repeats,
                  SumOverflow& overflow) const {
    const auto rank = [&] {
      return call_vectorised<rank_batch<Key, 16>, rank_batch<Key, 32>>(&batch);
    };
    const int given = batch.size();
    convert_integers({batch.keys.data(), element_type_of<Key>()}, indices_.from(begin), given);
    std::fill_n(batch.keys.data() + given, rank_padding, 0);
    if (expects_repeats || !rank()) {
      batch.marks != nullptr ? merge_by_marks(batch) : merge_by_hashing(batch);
      rank();
    }
    if (batch.size() < given) {
      sum_groups(element_, values_[begin], batch.group_of.data(), given, batch.size(),
                 batch.sums.data(), batch.values.data(), overflow);
    } else {
      copy_bytes(batch.values.data(), values_[begin], given * size_of(element_));
    }
    with_value_size(size_of(element_), [&](auto size) { move_to_ranks<size>(batch, values_[to]); });
    convert_integers(indices_.from(to), {batch.moved_keys.data(), element_type_of<Key>()},
                     batch.size());
    return batch.size() < given;
  }

  // Each task closes up its own entries. Returns the position after the last.
  template <class Offset>
  std::int64_t sort_share(Share& share, std::int64_t begin, Offset* ends, Batch<Key>& batch) const {
    std::int64_t to = begin;
    bool had_repeats = false;
    for (std::int64_t segment = share.segments.begin; segment < share.segments.end;) {
      const std::int64_t most =
          std::min<std::int64_t>(batch_capacity, share.segments.end - segment);
      int taken = 0;
      batch.starts[0] = 0;
      for (; taken < most && ends[segment + taken] - begin <= batch_capacity; ++taken) {
        batch.starts[taken + 1] = static_cast<int>(ends[segment + taken] - begin);
      }
      if (taken == 0) {
        const PositionRange range{std::exchange(begin, ends[segment]), ends[segment]};
        to = sum_runs(element_, indices_, values_[0], range, to, share.overflow);
        ends[segment++] = static_cast<Offset>(to);
        continue;
      }
      batch.segments = taken;
      const std::int64_t end = begin + batch.size();
      had_repeats = sort_batch(batch, begin, to, had_repeats, share.overflow);
      for (int k = 0; k < taken; ++k) {
        ends[segment + k] = static_cast<Offset>(to + batch.starts[k + 1]);
      }
      segment += taken;
      to += batch.size();
      begin = end;
    }
    return to;
  }

  void sort_batches() {
    const WorkArray<Batch<Key>> batches(tasks_, matrix_.source());

    const std::int64_t extent = level_extent(matrix_.type().level(1), matrix_.descriptor());
    const bool has_marks = extent <= spare_bytes(matrix_.descriptor().size, matrix_.source()) /
                                         tasks_ / std::int64_t{sizeof(Key)};
    const WorkArray<Key> marks(has_marks ? tasks_ * extent : 0, matrix_.source());
    run_tasks(tasks_, [&](int task) {
      batches[task].marks = has_marks ? marks.data() + (task * extent) : nullptr;
      batches[task].mark_count = extent;
      batches[task].next_mark = 0;
      kept_[task].end = offsets_.from(1).visit([&](auto* ends) {
        return sort_share(shares_[task], kept_[task].begin, ends, batches[task]);
      });
    });
  }

  OwnedTensor& matrix_;
  ElementType element_;
  std::int64_t segments_;
  IntegerWriter offsets_;
  IntegerWriter indices_;
  ValueArray values_;
  int tasks_;
  /// The tasks that share a long segment, which may be more than there are segments.
  int threads_ = tasks_for(matrix_.descriptor().size, work_per_sorted_entry);
  WorkArray<Share> shares_;
  WorkArray<PositionRange> kept_;
};

} // namespace

void sort_segments(OwnedTensor& matrix) {
  const MatrixArrays arrays = arrays_of(matrix);
  if (are_segments_ordered(arrays.offsets, arrays.segments, arrays.inner)) {
    return;
  }
  // Twice as many narrow keys fit a vector, whatever the type of the indices.
  if (std::max(arrays.inner_extent() - 1, arrays.count) <= largest_value(ElementType::i32)) {
    SegmentSorter<std::int32_t>(matrix).run();
  } else {
    SegmentSorter<std::int64_t>(matrix).run();
  }
}

} // namespace spardial::detail
