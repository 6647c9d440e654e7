// The loops have no branches, so that the C++ compiler vectorises them. They go block by block, and
// stop asking about order at the first block that lacks it.
#include "storage/index_scans.hpp"

#include "storage/shares.hpp"
#include "storage/vector_clones.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

namespace spardial::detail {
namespace {

// Reading an index takes about this share of the work of an SpMV's entry.
constexpr double work_per_index = 0.2;

constexpr std::int64_t scan_block_entries = 4096;
constexpr std::int64_t scan_block_segments = 512;

// The largest index that is valid, or -1. A negative index of 32 bits reads as larger.
std::int64_t last_valid(ElementType type, std::int64_t extent) {
  return std::min(extent - 1, largest_value(type));
}

template <class Index> class RangeCheck;

template <> class RangeCheck<std::uint32_t> {
public:
  explicit RangeCheck(std::int64_t last) : last_(last) {}
  void add(std::uint32_t index) { max_ = std::max(max_, index); }
  [[nodiscard]] bool holds() const { return max_ <= last_; }

private:
  std::int64_t last_;
  std::uint32_t max_ = 0;
};

// AVX2 has no maximum of 64 bits, so sign bits are collected instead.
template <> class RangeCheck<std::int64_t> {
public:
  explicit RangeCheck(std::int64_t last) : last_(last) {}
  void add(std::uint64_t index) { signs_ |= index | (last_ - index); }
  [[nodiscard]] bool holds() const { return signs_ >> 63U == 0; }

private:
  std::uint64_t last_;
  std::uint64_t signs_ = 0;
};

template <class Index>
bool are_at_most(const Index* indices, PositionRange range, std::int64_t last) {
  RangeCheck<Index> check(last);
#pragma GCC unroll 4
  for (std::int64_t at = range.begin; at < range.end; ++at) {
    check.add(indices[at]);
  }
  return range.size() <= 0 || check.holds();
}

template <class Index, bool Strictly> bool ascends(const Index* indices, PositionRange range) {
  for (std::int64_t at = range.begin + 1; at < range.end;) {
    Index falls = 0;
    for (const std::int64_t end = std::min(at + scan_block_entries, range.end); at < end; ++at) {
      falls += Strictly ? indices[at] <= indices[at - 1] : indices[at] < indices[at - 1];
    }
    if (falls != 0) {
      return false;
    }
  }
  return true;
}

template <class Integer> std::int64_t changes_in(const Integer* list, PositionRange range) {
  std::int64_t changes = 0;
  for (std::int64_t at = range.begin + 1; at < range.end;) {
    Integer in_block = 0;
    for (const std::int64_t end = std::min(at + scan_block_entries, range.end); at < end; ++at) {
      in_block += list[at] != list[at - 1];
    }
    changes += in_block;
  }
  return changes;
}

// Segments are ordered if each index that fails to rise above the one before it starts one.
template <class Index, class Offset>
Verdict scan_segment_block(const Offset* offsets, const Index* indices, PositionRange segments,
                           std::int64_t last) {
  const std::int64_t begin = offsets[segments.begin];
  const std::int64_t end = offsets[segments.end];
  if (begin == end) {
    return Verdict::ordered;
  }
  RangeCheck<Index> check(last);
  check.add(indices[begin]);
  std::int64_t falls = 0;
  for (std::int64_t at = begin + 1; at < end;) {
    // A count as narrow as the indices fills the vectors, and cannot wrap in this many steps.
    const std::int64_t stop = std::min(at + largest_value(ElementType::i32), end);
    Index narrow_falls = 0;
#pragma GCC unroll 2
    for (; at < stop; ++at) {
      check.add(indices[at]);
      narrow_falls += indices[at] <= indices[at - 1];
    }
    falls += narrow_falls;
  }
  // Without the empty segments at either end, each start has an index on both sides.
  while (offsets[segments.begin] == begin) {
    ++segments.begin;
  }
  while (segments.begin < segments.end && offsets[segments.end - 1] == end) {
    --segments.end;
  }
#pragma GCC unroll 4
  for (std::int64_t segment = segments.begin; segment < segments.end; ++segment) {
    const std::int64_t start = offsets[segment];
    falls -= (start != offsets[segment + 1]) & (indices[start] <= indices[start - 1]);
  }
  if (!check.holds()) {
    return Verdict::invalid;
  }
  return falls == 0 ? Verdict::ordered : Verdict::in_range;
}

struct ScanLimits {
  std::int64_t last_outer;
  std::int64_t last_inner;
  /// Whether the scan ends at the first sign of disorder.
  bool asks_only_order;
};

constexpr ScanLimits order_only{largest_value(ElementType::i64), largest_value(ElementType::i64),
                                true};

template <class Index, class Offset>
Verdict scan_segments(const Offset* offsets, const Index* indices, PositionRange segments,
                      ScanLimits limits) {
  for (std::int64_t first = segments.begin; first < segments.end; first += scan_block_segments) {
    const std::int64_t last = std::min(first + scan_block_segments, segments.end);
    const Verdict verdict = scan_segment_block(offsets, indices, {first, last}, limits.last_inner);
    if (verdict != Verdict::ordered) {
      const PositionRange rest{offsets[last], offsets[segments.end]};
      return limits.asks_only_order || are_at_most(indices, rest, limits.last_inner)
                 ? verdict
                 : Verdict::invalid;
    }
  }
  return Verdict::ordered;
}

template <class Outer, class Inner>
Verdict scan_pairs(const Outer* outer, const Inner* inner, PositionRange range, ScanLimits limits) {
  if (range.size() == 0) {
    return Verdict::ordered;
  }
  RangeCheck<Inner> check(limits.last_inner);
  check.add(inner[range.begin]);
  Outer falls = 0;
  std::int64_t at = std::max<std::int64_t>(range.begin, 1);
  while (at < range.end && falls == 0) {
    for (const std::int64_t end = std::min(at + scan_block_entries, range.end); at < end; ++at) {
      check.add(inner[at]);
      falls |= (outer[at] < outer[at - 1]) |
               ((outer[at] == outer[at - 1]) & (inner[at] <= inner[at - 1]));
    }
  }
  const auto is_outer_valid = [&](std::int64_t begin, std::int64_t end) {
    return are_at_most(outer, {begin, end}, limits.last_outer);
  };
  if (falls == 0) {
    // Sorted indices lie between the first and the last.
    return check.holds() && is_outer_valid(range.begin, range.begin + 1) &&
                   is_outer_valid(range.end - 1, range.end)
               ? Verdict::ordered
               : Verdict::invalid;
  }
  return limits.asks_only_order || (check.holds() && is_outer_valid(range.begin, range.end) &&
                                    are_at_most(inner, {at, range.end}, limits.last_inner))
             ? Verdict::in_range
             : Verdict::invalid;
}

// The worst verdict on the parts of `count` items, which hold `indices` indices in all.
template <class Scan> Verdict scan_on_threads(std::int64_t count, std::int64_t indices, Scan scan) {
  const int tasks = task_count(work_per_index * static_cast<double>(indices), count);
  std::atomic<bool> is_valid{true};
  std::atomic<bool> has_order{true};
  run_tasks(tasks, [&](int task) {
    const Verdict verdict = scan(share_of(count, task, tasks));
    if (verdict != Verdict::ordered) {
      (verdict == Verdict::invalid ? is_valid : has_order).store(false, std::memory_order_relaxed);
    }
  });
  if (!is_valid) {
    return Verdict::invalid;
  }
  return has_order ? Verdict::ordered : Verdict::in_range;
}

template <class Test> bool holds_on_threads(std::int64_t count, std::int64_t indices, Test test) {
  return scan_on_threads(count, indices, [&](PositionRange own) {
           return test(own) ? Verdict::ordered : Verdict::invalid;
         }) == Verdict::ordered;
}

bool is_range_at_most(IntegerReader indices, PositionRange range, std::int64_t last) {
  return indices.visit([&]<class Index>(const Index* list) {
    return call_vectorised<are_at_most<Index>>(list, range, last);
  });
}

template <bool Strictly> bool range_ascends(IntegerReader indices, PositionRange range) {
  return indices.visit([&]<class Index>(const Index* list) {
    return call_vectorised<ascends<Index, Strictly>>(list, range);
  });
}

template <bool Strictly> bool all_ascend(IntegerReader indices, std::int64_t count) {
  return holds_on_threads(count, count, [&](PositionRange own) {
    return range_ascends<Strictly>(indices, {std::max<std::int64_t>(own.begin - 1, 0), own.end});
  });
}

Verdict scan_any_segments(IntegerReader offsets, IntegerReader indices, PositionRange segments,
                          ScanLimits limits) {
  return offsets.visit([&]<class Offset>(const Offset* starts) {
    return indices.visit([&]<class Index>(const Index* list) {
      return call_vectorised<scan_segments<Index, Offset>>(starts, list, segments, limits);
    });
  });
}

Verdict scan_all_pairs(IntegerReader outer, IntegerReader inner, std::int64_t count,
                       ScanLimits limits) {
  return scan_on_threads(count, 2 * count, [&](PositionRange own) {
    return outer.visit([&]<class Outer>(const Outer* first) {
      return inner.visit([&]<class Inner>(const Inner* second) {
        return call_vectorised<scan_pairs<Outer, Inner>>(first, second, own, limits);
      });
    });
  });
}

IntegerReader indices_at(const TensorType& type, const Descriptor& tensor, int level) {
  return {tensor.axis(level).indices, type.index};
}

bool is_ordered_list(const TensorType& type, const Descriptor& tensor) {
  if (type.rank == 1) {
    return always_rises(indices_at(type, tensor, 0), tensor.size);
  }
  if (type.rank == 2) {
    return are_pairs_ordered(indices_at(type, tensor, 0), indices_at(type, tensor, 1), tensor.size);
  }
  return holds_on_threads(tensor.size, 8 * tensor.size, [&](PositionRange own) {
    for (std::int64_t entry = std::max<std::int64_t>(own.begin, 1); entry < own.end; ++entry) {
      std::int64_t rise = 0;
      for (int level = 0; level < type.level_count && rise == 0; ++level) {
        const IntegerReader indices = indices_at(type, tensor, level);
        rise = indices[entry] - indices[entry - 1];
      }
      if (rise <= 0) {
        return false;
      }
    }
    return true;
  });
}

Verdict scan_list(const TensorType& type, const Descriptor& view, bool skips_order) {
  const auto extent = [&](int level) { return level_extent(type.level(level), view); };
  if (type.rank == 2 && !skips_order) {
    return scan_all_pairs(
        indices_at(type, view, 0), indices_at(type, view, 1), view.size,
        {last_valid(type.index, extent(0)), last_valid(type.index, extent(1)), false});
  }
  for (int level = 0; level < type.rank; ++level) {
    if (!are_below(indices_at(type, view, level), view.size, extent(level))) {
      return Verdict::invalid;
    }
  }
  return !skips_order && is_ordered_list(type, view) ? Verdict::ordered : Verdict::in_range;
}

} // namespace

Verdict scan_view(const TensorType& type, const Descriptor& view, bool skips_order) {
  if (type.is_list()) {
    return scan_list(type, view, skips_order);
  }
  const IntegerReader offsets(view.axis(1).offsets, type.offset);
  const IntegerReader indices = indices_at(type, view, 1);
  const std::int64_t segments = level_extent(type.level(0), view);
  const std::int64_t last = last_valid(type.index, level_extent(type.level(1), view));
  return scan_on_threads(segments, view.size + segments, [&](PositionRange own) {
    const PositionRange entries{offsets[own.begin], offsets[own.end]};
    if (entries.begin < 0 || entries.end < entries.begin || entries.end > view.size ||
        !range_ascends<false>(offsets, {own.begin, own.end + 1})) {
      return Verdict::invalid;
    }
    if (skips_order) {
      return is_range_at_most(indices, entries, last) ? Verdict::in_range : Verdict::invalid;
    }
    return scan_any_segments(offsets, indices, own, {0, last, false});
  });
}

bool are_below(IntegerReader indices, std::int64_t count, std::int64_t extent) {
  return holds_on_threads(count, count, [&](PositionRange own) {
    return is_range_at_most(indices, own, last_valid(indices.type(), extent));
  });
}

bool never_falls(IntegerReader indices, std::int64_t count) {
  return all_ascend<false>(indices, count);
}

bool always_rises(IntegerReader indices, std::int64_t count) {
  return all_ascend<true>(indices, count);
}

bool are_pairs_ordered(IntegerReader outer, IntegerReader inner, std::int64_t count) {
  return scan_all_pairs(outer, inner, count, order_only) == Verdict::ordered;
}

bool are_segments_ordered(IntegerReader offsets, std::int64_t segments, IntegerReader indices) {
  return holds_on_threads(
      segments, offsets[segments] - offsets[0] + segments, [&](PositionRange own) {
        return scan_any_segments(offsets, indices, own, order_only) == Verdict::ordered;
      });
}

std::int64_t count_changes(IntegerReader list, PositionRange range) {
  return list.visit([&]<class Integer>(const Integer* items) {
    return call_vectorised<changes_in<Integer>>(items, range);
  });
}

int bits_of_largest(IntegerReader indices, std::int64_t count) {
  std::atomic<std::uint64_t> all{0};
  for_each_share(count, work_per_index, [&](PositionRange own) {
    indices.visit([&]<class Index>(const Index* list) {
      Index bits = 0;
      for (std::int64_t at = own.begin; at < own.end; ++at) {
        bits |= list[at];
      }
      all.fetch_or(bits, std::memory_order_relaxed);
    });
  });
  return static_cast<int>(std::bit_width(all.load()));
}

bool is_ordered(const TensorType& type, const Descriptor& tensor) {
  if (type.is_list()) {
    return is_ordered_list(type, tensor);
  }
  const IntegerReader indices = indices_at(type, tensor, 1);
  const std::int64_t segments = level_size(type, tensor, 0);
  if (tensor.layout.windowed) {
    return holds_on_threads(segments, tensor.size + (8 * segments), [&](PositionRange own) {
      bool has_order = true;
      for (std::int64_t segment = own.begin; has_order && segment < own.end; ++segment) {
        has_order = range_ascends<true>(indices, children_of(type, tensor, 1, segment));
      }
      return has_order;
    });
  }
  return (!type.has_offsets(0) || always_rises(indices_at(type, tensor, 0), segments)) &&
         are_segments_ordered({tensor.axis(1).offsets, type.offset}, segments, indices);
}

} // namespace spardial::detail
