// Branch-free passes, which the C++ compiler vectorises, tell whether a view is valid. Only an
// invalid view goes on to validate.cpp, which finds the place and words the error.
#include "storage/levels.hpp"
#include "storage/memory.hpp"
#include "support/threads.hpp"

#include <spardial/detail/foreign.hpp>

#include <algorithm>
#include <type_traits>

namespace spardial::detail {
namespace {

// The verdicts run from worst to best.
enum class Verdict : std::uint8_t { unknown, in_range, ordered };

// Reading an index takes about this share of the work of an SpMV's entry.
constexpr double work_per_index = 0.2;

// The largest of some indices, among which a negative one reads as larger than any extent.
template <class Index> struct MaxIndex {
  std::make_unsigned_t<Index> value = 0;

  void update(Index index) { value = std::max(value, static_cast<decltype(value)>(index)); }

  [[nodiscard]] bool is_below(std::int64_t extent) const {
    return static_cast<Index>(value) >= 0 && static_cast<Index>(value) < extent;
  }
};

template <class Index>
bool are_below(const Index* indices, std::int64_t begin, std::int64_t end, std::int64_t extent) {
  MaxIndex<Index> max_index;
#pragma GCC unroll 4
  for (std::int64_t at = begin; at < end; ++at) {
    max_index.update(indices[at]);
  }
  return max_index.is_below(extent);
}

template <class Index>
Verdict scan_segments(const TensorType& type, const Descriptor& view, std::int64_t first,
                      std::int64_t last, bool skips_order) {
  const auto* offsets = static_cast<const Index*>(view.axis(1).offsets);
  const auto* indices = static_cast<const Index*>(view.axis(1).indices);
  const std::int64_t extent = level_extent(type.level(1), view);
  const std::int64_t begin = offsets[first];
  const std::int64_t end = offsets[last];
  Index decreases = 0;
  for (std::int64_t segment = first; segment < last; ++segment) {
    decreases |= offsets[segment + 1] < offsets[segment];
  }
  if (decreases != 0 || begin < 0 || end > view.size) {
    return Verdict::unknown;
  }
  if (begin == end) {
    return skips_order ? Verdict::in_range : Verdict::ordered;
  }
  if (skips_order) {
    return are_below(indices, begin, end, extent) ? Verdict::in_range : Verdict::unknown;
  }
  // The segments ascend if each index that fails to rise above the one before it starts one.
  MaxIndex<Index> max_index;
  max_index.update(indices[begin]);
  Index falls = 0;
  for (std::int64_t at = begin + 1; at < end; ++at) {
    max_index.update(indices[at]);
    falls += indices[at] <= indices[at - 1];
  }
  for (std::int64_t segment = first; segment < last; ++segment) {
    const std::int64_t start = offsets[segment];
    if (begin < start && start < offsets[segment + 1]) {
      falls -= indices[start] <= indices[start - 1];
    }
  }
  if (!max_index.is_below(extent)) {
    return Verdict::unknown;
  }
  return falls == 0 ? Verdict::ordered : Verdict::in_range;
}

template <class Index>
Verdict scan_entries(const TensorType& type, const Descriptor& view, std::int64_t first,
                     std::int64_t last) {
  const auto list = [&](int level) { return static_cast<const Index*>(view.axis(level).indices); };
  for (int level = 0; first < last && level < type.rank; ++level) {
    if (!are_below(list(level), first, last, level_extent(type.level(level), view))) {
      return Verdict::unknown;
    }
  }
  if (type.rank != 2) {
    // The first task checks the order of all entries.
    return first > 0 || is_ordered(type, view) ? Verdict::ordered : Verdict::in_range;
  }
  const Index* rows = list(0);
  const Index* cols = list(1);
  Index falls = 0;
  for (std::int64_t at = std::max<std::int64_t>(first, 1); at < last; ++at) {
    falls |= (rows[at] < rows[at - 1]) | ((rows[at] == rows[at - 1]) & (cols[at] <= cols[at - 1]));
  }
  return falls == 0 ? Verdict::ordered : Verdict::in_range;
}

// Checks a range of segments, or a range of a list's entries.
Verdict scan(const TensorType& type, const Descriptor& view, std::int64_t first, std::int64_t last,
             bool skips_order) {
  const auto scan_as = [&]<class Index>(Index /*zero*/) {
    return type.is_list() ? scan_entries<Index>(type, view, first, last)
                          : scan_segments<Index>(type, view, first, last, skips_order);
  };
  if (type.index == type.offset && type.index == ElementType::i32) {
    return scan_as(std::int32_t{});
  }
  if (type.index == type.offset && type.index == ElementType::i64) {
    return scan_as(std::int64_t{});
  }
  return Verdict::unknown;
}

#ifdef __x86_64__
// AVX-512 would read no faster, and slows the clock for the kernel that follows.
[[gnu::target("avx2"), gnu::flatten]] Verdict scan_with_avx2(const TensorType& type,
                                                             const Descriptor& view,
                                                             std::int64_t first, std::int64_t last,
                                                             bool skips_order) {
  return scan(type, view, first, last, skips_order);
}
#endif

auto fastest_scan() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    return &scan_with_avx2;
  }
#endif
  return &scan;
}

} // namespace

void check_contents(const TensorType& type, Descriptor& view, bool skips_order) {
  const std::int64_t count = type.is_list() ? view.size : level_extent(type.level(0), view);
  const int tasks = task_count(work_per_index * static_cast<double>(view.size), count);
  const WorkArray<Verdict> verdicts(tasks);
  run_tasks(tasks, [&](int task) {
    const std::int64_t last = task + 1 == tasks ? count : count / tasks * (task + 1);
    verdicts[task] = fastest_scan()(type, view, count / tasks * task, last, skips_order);
  });
  const Verdict verdict = *std::min_element(verdicts.data(), verdicts.data() + tasks);
  if (verdict != Verdict::unknown) {
    view.layout.unordered = verdict != Verdict::ordered;
    view.layout.has_repeats = false;
  } else if (type.is_list()) {
    std::array<Array, max_rank> lists;
    for (int dimension = 0; dimension < type.rank; ++dimension) {
      lists[dimension] = {view.axis(dimension).indices, view.size, type.index};
    }
    make_list_view(type, first_of(extents_of(type, view), type.rank),
                   std::span(lists).first(type.rank), {view.values, view.size, type.element}, true,
                   view);
  } else {
    check_compressed_view(type.level(0).dimension == 0 ? "csr_view" : "csc_view", type, view);
  }
}

} // namespace spardial::detail
