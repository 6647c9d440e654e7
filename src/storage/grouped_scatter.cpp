#include "storage/grouped_scatter.hpp"

#include "support/threads.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>
#include <vector>

namespace spardial::detail {
namespace {

constexpr std::int64_t min_grouped_entries = 500'000;
constexpr std::int64_t wanted_group_entries = 16'384;
constexpr std::int64_t min_group_entries = 256;

/// Between the passes, the low bits of an entry's index slot say which segment of its group it is
/// in, so no further list is needed.
class GroupedScatter {
public:
  GroupedScatter(int tasks, OwnedTensor& tensor)
      : tasks_(tasks), count_(tensor.descriptor().size),
        segments_(level_extent(tensor.type().level(0), tensor.descriptor())),
        wanted_group_segments_(segments_ / (count_ / wanted_group_entries)),
        element_(tensor.type().element),
        slot_type_(size_of(tensor.type().index) == 4 ? ElementType::u32 : ElementType::i64),
        offsets_(tensor.descriptor().axis(1).offsets, tensor.type().offset),
        slots_(tensor.descriptor().axis(1).indices, slot_type_),
        values_(tensor.descriptor().values, element_) {
    const auto bits = [](std::int64_t n) {
      return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n)));
    };
    const std::int64_t indices = level_extent(tensor.type().level(1), tensor.descriptor());
    shift_ =
        std::min(bits(wanted_group_segments_), bits(largest_value(slot_type_)) - bits(indices - 1));
    groups_ = ((segments_ - 1) >> shift_) + 1;
  }

  /// Whether entries that are close in the list often lie many groups apart.
  [[nodiscard]] bool is_scattered(IntegerReader outer) const {
    constexpr std::int64_t samples = 256;
    constexpr std::int64_t distance = 101;
    std::int64_t far = 0;
    for (std::int64_t sample = 0; sample < samples; ++sample) {
      const std::int64_t entry = sample * ((count_ / samples) | 1);
      far += std::abs(outer[entry] - outer[entry + distance]) / 8 > wanted_group_segments_;
    }
    return far > samples / 4;
  }

  [[nodiscard]] bool has_few_groups() const { return groups_ <= count_ / min_group_entries; }

  /// Finds where each group starts. Returns false if a group is so large that its copies would add
  /// much to the peak of memory.
  bool find_starts(IntegerReader outer) {
    next_.assign(tasks_, std::vector<std::int64_t>(groups_));
    run_tasks(tasks_, [&](int task) { count_groups(task, outer); });
    starts_.assign(groups_ + 1, 0);
    for (std::int64_t group = 0, start = 0; group < groups_; ++group) {
      for (std::vector<std::int64_t>& next : next_) {
        start += std::exchange(next[group], start);
      }
      starts_[group + 1] = start;
      largest_group_ = std::max(largest_group_, start - starts_[group]);
    }
    return largest_group_ <= std::max(count_ / 8 / tasks_, 4 * wanted_group_entries);
  }

  void place(IntegerReader outer, IntegerReader inner, ValueArray values) {
    const std::int64_t room = largest_group_ * tasks_;
    const WorkArray<std::byte> slots(room * size_of(slot_type_), Source::heap);
    const WorkArray<std::byte> copies(room * size_of(element_), Source::heap);
    run_tasks(tasks_, [&](int task) { place_in_groups(task, outer, inner, values); });
    offsets_.set(0, 0);
    run_tasks(tasks_, [&](int task) {
      const std::int64_t first = largest_group_ * task;
      const PositionRange own = entries_of(task);
      for (std::int64_t group = 0; group < groups_; ++group) {
        const std::int64_t start = std::min(starts_[group], count_ - 1);
        if (start >= own.begin && start < own.end) {
          place_in_segments(group, {&slots[first * size_of(slot_type_)], slot_type_},
                            {&copies[first * size_of(element_)], element_});
        }
      }
    });
  }

private:
  [[nodiscard]] PositionRange entries_of(int task) const {
    return {count_ / tasks_ * task, task + 1 == tasks_ ? count_ : count_ / tasks_ * (task + 1)};
  }

  // The passes copy the arrays' addresses to locals, or each store would have them read again.
  void count_groups(int task, IntegerReader outer) {
    std::int64_t* const counts = next_[task].data();
    const auto [begin, end] = entries_of(task);
    for (std::int64_t entry = begin, shift = shift_; entry < end; ++entry) {
      ++counts[outer[entry] >> shift];
    }
  }

  void place_in_groups(int task, IntegerReader outer, IntegerReader inner, ValueArray values) {
    std::int64_t* const next = next_[task].data();
    const IntegerWriter slots = slots_;
    const ValueArray stored = values_;
    const std::int64_t last = count_ - 1;
    const auto [begin, end] = entries_of(task);
    for (std::int64_t entry = begin, shift = shift_; entry < end; ++entry) {
      const std::int64_t segment = outer[entry];
      const std::int64_t position = next[segment >> shift]++;
      // There are more groups than the hardware prefetcher has streams.
      __builtin_prefetch(slots.address_of(std::min(position + 16, last)), 1);
      __builtin_prefetch(stored[std::min(position + 16, last)], 1);
      slots.set(position, (inner[entry] << shift) | (segment - (segment >> shift << shift)));
      stored.set(position, values[entry]);
    }
  }

  void place_in_segments(std::int64_t group, IntegerWriter given, ValueArray values) const {
    const IntegerWriter next = offsets_;
    const IntegerWriter indices = slots_;
    const ValueArray stored = values_;
    const int shift = shift_;
    const std::int64_t low_bits = (std::int64_t{1} << shift) - 1;
    const std::int64_t begin = starts_[group];
    const std::int64_t size = starts_[group + 1] - begin;
    copy_bytes(given.address_of(0), indices.address_of(begin), size * size_of(slot_type_));
    copy_bytes(values[0], stored[begin], size * size_of(element_));

    // Each segment's start is stored in the slot of its end, and advances to the end as its entries
    // are placed.
    const std::int64_t first = (group << shift) + 1;
    const std::int64_t last = std::min(first + low_bits, segments_);
    for (std::int64_t place = first; place <= last; ++place) {
      next.set(place, 0);
    }
    for (std::int64_t k = 0; k < size; ++k) {
      const std::int64_t place = first + (given[k] & low_bits);
      next.set(place, next[place] + 1);
    }
    for (std::int64_t place = first, start = begin; place <= last; ++place) {
      next.set(place, std::exchange(start, start + next[place]));
    }
    for (std::int64_t k = 0; k < size; ++k) {
      const std::int64_t slot = given[k];
      const std::int64_t position = next[first + (slot & low_bits)];
      next.set(first + (slot & low_bits), position + 1);
      indices.set(position, slot >> shift);
      stored.set(position, values[k]);
    }
  }

  int tasks_;
  std::int64_t count_;
  std::int64_t segments_;
  std::int64_t wanted_group_segments_;
  ElementType element_;
  ElementType slot_type_;
  IntegerWriter offsets_;
  IntegerWriter slots_;
  ValueArray values_;
  int shift_ = 0;
  std::int64_t groups_ = 0;
  std::int64_t largest_group_ = 0;
  std::vector<std::int64_t> starts_;
  /// The next free position, for each task and group.
  std::vector<std::vector<std::int64_t>> next_;
};

} // namespace

bool scatter_in_groups(IntegerReader outer, IntegerReader inner, ValueArray values, int tasks,
                       OwnedTensor& tensor) {
  if (tensor.descriptor().size < min_grouped_entries) {
    return false;
  }
  GroupedScatter scatter(tasks, tensor);
  if (!scatter.has_few_groups() || !scatter.is_scattered(outer) || !scatter.find_starts(outer)) {
    return false;
  }
  scatter.place(outer, inner, values);
  return true;
}

} // namespace spardial::detail
