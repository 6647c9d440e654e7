#include "storage/pack_segments.hpp"

#include "storage/grouped_scatter.hpp"
#include "storage/repeat_sum.hpp"
#include "support/threads.hpp"

#include <spardial/control.hpp>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace spardial::detail {
namespace {

constexpr std::int64_t min_entries_per_task = 50'000;
// Tasks are few, since in a one-pass scatter each task looks at all entries.
constexpr int max_packing_tasks = 8;
constexpr std::int64_t max_ranked = 64;

std::int64_t tasks_for(std::int64_t entries) {
  const std::int64_t worthwhile = entries / min_entries_per_task;
  return worthwhile < 2
             ? 1
             : std::min<std::int64_t>(worthwhile, std::min(threads(), max_packing_tasks));
}

class SegmentPacker {
public:
  SegmentPacker(std::int64_t count, OwnedTensor& tensor)
      : count_(count), element_(tensor.type().element),
        has_small_indices_(level_extent(tensor.type().level(1), tensor.descriptor()) <
                           largest_value(ElementType::i64) / max_ranked),
        segments_(level_extent(tensor.type().level(0), tensor.descriptor())),
        indices_(tensor.allocate_indices(1, count)),
        offsets_(tensor.allocate_offsets(1, segments_)), values_(tensor.allocate_values(count)),
        shares_(tasks_for(count)) {}

  /// Copies entries that come segment by segment, and so keep their positions.
  void copy(IntegerReader outer, IntegerReader inner, ValueArray values) {
    const IntegerWriter offsets = zeroed_offsets();
    for (std::int64_t entry = 0; entry < count_; ++entry) {
      offsets.set(outer[entry] + 1, entry + 1);
    }
    for (std::int64_t segment = 1, end = 0; segment <= segments_; ++segment) {
      end = std::max(end, offsets[segment]);
      offsets.set(segment, end);
    }
    share_segments(0);
    run_tasks(tasks(), [&](int task) {
      const IntegerWriter indices = indices_;
      const IntegerReader given = inner;
      const std::int64_t begin = offsets[shares_[task].segments.begin];
      const std::int64_t end = offsets[shares_[task].segments.end];
      for (std::int64_t entry = begin; entry < end; ++entry) {
        indices.set(entry, given[entry]);
      }
      copy_bytes(values_[begin], values[begin], (end - begin) * size_of(element_));
    });
  }

  /// Scatters entries into their segments, keeping their order within each.
  void scatter(IntegerReader outer, IntegerReader inner, ValueArray values, OwnedTensor& tensor) {
    if (scatter_in_groups(outer, inner, values, tasks(), tensor)) {
      share_segments(0);
      return;
    }
    find_starts(outer);
    share_segments(1);
    run_tasks(tasks(), [&](int task) {
      scatter_share(shares_[task].segments, outer, inner, values, offsets_, indices_, values_);
    });
  }

  /// Sorts each segment. Returns false if all were already sorted and without duplicates.
  bool sort() {
    run_tasks(tasks(), [&](int task) {
      for_each_unordered(task, [&](std::int64_t /*begin*/, std::int64_t length) {
        shares_[task].longest_unordered = std::max(shares_[task].longest_unordered, length);
      });
    });
    if (std::ranges::max(shares_, {}, &Share::longest_unordered).longest_unordered == 0) {
      return false;
    }
    std::vector<Workspace> workspaces;
    workspaces.reserve(shares_.size());
    for (const Share& share : shares_) {
      workspaces.push_back(
          {WorkArray<Place>(share.longest_unordered, Source::heap),
           WorkArray<std::byte>(share.longest_unordered * size_of(element_), Source::heap)});
    }
    run_tasks(tasks(), [&](int task) {
      for_each_unordered(task, [&](std::int64_t begin, std::int64_t length) {
        sort_segment(begin, length, workspaces[task]);
      });
    });
    return true;
  }

  /// Sums duplicates, and returns how many entries are left.
  std::int64_t sum_repeats(const char* operation) {
    RepeatSum repeats(operation, values_, element_);
    std::int64_t kept = 0;
    for (std::int64_t segment = 0, position = 0; segment < segments_; ++segment) {
      std::int64_t previous = -1;
      for (const std::int64_t end = offsets_[segment + 1]; position < end; ++position) {
        if (std::exchange(previous, indices_[position]) == indices_[position]) {
          repeats.add(kept - 1, values_[position]);
        } else if (kept++ != position) {
          indices_.set(kept - 1, previous);
          values_.set(kept - 1, values_[position]);
        }
      }
      offsets_.set(segment + 1, kept);
    }
    repeats.finish();
    return kept;
  }

private:
  struct Share {
    PositionRange segments;
    std::int64_t longest_unordered = 0;
  };

  struct Workspace {
    WorkArray<Place> places;
    WorkArray<std::byte> values;
  };

  [[nodiscard]] int tasks() const { return static_cast<int>(shares_.size()); }

  IntegerWriter zeroed_offsets() {
    const IntegerWriter offsets = offsets_;
    for (std::int64_t segment = 0, last = segments_; segment <= last; ++segment) {
      offsets.set(segment, 0);
    }
    return offsets;
  }

  // Each segment's start is stored in the slot of its end, and advances to the end as its entries
  // are placed.
  void find_starts(IntegerReader outer) {
    const IntegerWriter offsets = zeroed_offsets();
    for (std::int64_t entry = 0, count = count_; entry < count; ++entry) {
      const std::int64_t segment = outer[entry];
      offsets.set(segment + 1, offsets[segment + 1] + 1);
    }
    for (std::int64_t segment = 0, start = 0; segment < segments_; ++segment) {
      offsets.set(segment + 1, std::exchange(start, start + offsets[segment + 1]));
    }
  }

  // The arrays come by value, or each store would have them read again.
  void scatter_share(PositionRange own, IntegerReader outer, IntegerReader inner, ValueArray values,
                     IntegerWriter next, IntegerWriter indices, ValueArray stored) const {
    constexpr std::int64_t batch_size = 256;
    std::array<std::int64_t, batch_size> entries;
    std::array<std::int64_t, batch_size> positions;
    // Entries go in batches, so that no branch is mispredicted and many cache misses overlap.
    for (std::int64_t entry = 0; entry < count_;) {
      std::int64_t found = 0;
      for (const std::int64_t end = std::min(entry + batch_size, count_); entry < end; ++entry) {
        entries[found] = entry;
        found += static_cast<std::uint64_t>(outer[entry] - own.begin) <
                 static_cast<std::uint64_t>(own.end - own.begin);
      }
      for (std::int64_t k = 0; k < found; ++k) {
        const std::int64_t place = outer[entries[k]] + 1;
        positions[k] = next[place];
        next.set(place, positions[k] + 1);
        __builtin_prefetch(indices.address_of(positions[k]), 1);
        __builtin_prefetch(stored[positions[k]], 1);
      }
      for (std::int64_t k = 0; k < found; ++k) {
        indices.set(positions[k], inner[entries[k]]);
        stored.set(positions[k], values[entries[k]]);
      }
    }
  }

  // Divides the segments among the tasks. Their starts lie from `shift` on in the offsets.
  void share_segments(int shift) {
    for (std::int64_t first = 0, task = 0; Share& share : shares_) {
      const std::int64_t wanted = ++task == tasks() ? count_ + 1 : count_ / tasks() * task;
      share.segments = {first,
                        lower_bound(offsets_, {first + shift, segments_ + shift}, wanted) - shift};
      first = share.segments.end;
    }
  }

  template <class Visit> void for_each_unordered(int task, const Visit& visit) const {
    const auto [first, last] = shares_[task].segments;
    for (std::int64_t segment = first; segment < last; ++segment) {
      const std::int64_t begin = offsets_[segment];
      const std::int64_t end = offsets_[segment + 1];
      std::int64_t position = begin + 1;
      while (position < end && indices_[position - 1] < indices_[position]) {
        ++position;
      }
      if (position < end) {
        visit(begin, end - begin);
      }
    }
  }

  // Sorts a short segment by counting the smaller keys, which has no branch to mispredict.
  void rank(std::int64_t begin, std::int64_t length, Place* places) const {
    std::array<std::int64_t, max_ranked> keys;
    for (std::int64_t k = 0; k < length; ++k) {
      keys[k] = (indices_[begin + k] * max_ranked) + k;
    }
    for (std::int64_t k = 0; k < length; ++k) {
      std::uint64_t smaller = 0;
      for (std::int64_t other = 0; other < length; ++other) {
        smaller += static_cast<std::uint64_t>(keys[other] - keys[k]) >> 63U;
      }
      places[smaller] = {keys[k] / max_ranked, k};
    }
  }

  void sort_segment(std::int64_t begin, std::int64_t length, const Workspace& room) const {
    if (length <= max_ranked && has_small_indices_) {
      rank(begin, length, room.places.data());
    } else {
      for (std::int64_t k = 0; k < length; ++k) {
        room.places[k] = {indices_[begin + k], k};
      }
      std::sort(room.places.data(), room.places.data() + length);
    }
    copy_bytes(room.values.data(), values_[begin], length * size_of(element_));
    const ValueArray unsorted(room.values.data(), element_);
    for (std::int64_t k = 0; k < length; ++k) {
      indices_.set(begin + k, room.places[k].key);
      values_.set(begin + k, unsorted[room.places[k].entry]);
    }
  }

  std::int64_t count_;
  ElementType element_;
  bool has_small_indices_;
  std::int64_t segments_;
  IntegerWriter indices_;
  IntegerWriter offsets_;
  ValueArray values_;
  std::vector<Share> shares_;
};

} // namespace

void pack_segments(const SortedEntries::Coordinates& coordinates, std::int64_t count,
                   const ValueArray& values, OwnedTensor& tensor) {
  const int outer = tensor.type().level(0).dimension;
  SegmentPacker packer(count, tensor);
  const IntegerReader segments = coordinates[outer];
  std::int64_t in_order = 1;
  while (in_order < count && segments[in_order - 1] <= segments[in_order]) {
    ++in_order;
  }
  if (in_order >= count) {
    packer.copy(segments, coordinates[1 - outer], values);
  } else {
    packer.scatter(segments, coordinates[1 - outer], values, tensor);
  }
  if (packer.sort()) {
    tensor.keep_first_entries(packer.sum_repeats(tensor.operation()));
  }
}

} // namespace spardial::detail
