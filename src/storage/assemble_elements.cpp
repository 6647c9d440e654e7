// Each row of an element is a run of entries with one outer coordinate. Only the runs are sorted
// into segments. A segment then reads its runs where they lie, and sums them in a dense array.
#include "storage/assemble_elements.hpp"

#include "storage/index_scans.hpp"
#include "storage/key_sorts.hpp"
#include "storage/repeat_sum.hpp"
#include "storage/scatter.hpp"
#include "storage/shares.hpp"
#include "storage/sort_segments.hpp"
#include "storage/vector_clones.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace spardial::detail {
namespace {

constexpr std::int64_t min_assembled_entries = 1024;
constexpr double work_per_assembled_entry = 1.5;

// Whether many runs have the same inner coordinates as the next.
bool lists_elements(const MatrixArrays& list) {
  constexpr std::int64_t samples = 32;
  constexpr std::int64_t max_run = 128;
  const std::int64_t spacing = (list.count - (4 * max_run)) / samples;
  std::int64_t matches = 0;
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    // The squares keep the samples from falling at the same place of each element.
    const std::int64_t start = (sample * spacing) + (sample * sample % 61);
    const auto end_of_run = [&](std::int64_t begin) {
      std::int64_t end = begin + 1;
      while (end < begin + max_run && list.outer[end] == list.outer[begin]) {
        ++end;
      }
      return end;
    };
    const std::int64_t begin = end_of_run(start);
    const std::int64_t end = end_of_run(begin);
    matches += end - begin >= 3 && list.inner[begin] == list.inner[end] &&
               list.inner[begin + 2] == list.inner[end + 2];
  }
  return matches >= samples / 4 && !never_falls(list.outer, list.count);
}

// Makes a matrix with an entry for each run. Its index is where the run begins in the list, and its
// value is where it ends.
OwnedTensor sort_runs(const WantedMatrix& destination, const MatrixArrays& list) {
  const int tasks = tasks_for(list.count, 0.5);
  const WorkArray<std::int64_t> firsts(tasks + 1, destination.source);
  firsts[0] = 0;
  run_tasks(tasks, [&](int task) {
    firsts[task + 1] = 1 + count_changes(list.outer, share_of(list.count, task, tasks));
  });
  std::partial_sum(firsts.data(), firsts.data() + tasks + 1, firsts.data());
  const std::int64_t count = firsts[tasks];
  const WorkArray<std::uint32_t> coordinates(count, destination.source);
  const WorkArray<std::uint32_t> bounds(count + 1, destination.source);
  bounds[count] = static_cast<std::uint32_t>(list.count);
  run_tasks(tasks, [&](int task) {
    list.outer.visit([&]<class Index>(const Index* outer) {
      const auto [begin, end] = share_of(list.count, task, tasks);
      std::uint32_t* coordinate = &coordinates[firsts[task]];
      std::uint32_t* bound = &bounds[firsts[task]];
      Index previous = ~outer[begin];
#pragma GCC unroll 4
      for (std::int64_t at = begin; at < end; ++at) {
        if (std::exchange(previous, outer[at]) != outer[at]) {
          *coordinate++ = static_cast<std::uint32_t>(previous);
          *bound++ = static_cast<std::uint32_t>(at);
        }
      }
    });
  });

  MatrixArrays runs = list;
  runs.extents[1 - list.outer_dimension] = list.count;
  runs.count = count;
  runs.outer = {coordinates.data(), ElementType::u32};
  runs.inner = {bounds.data(), ElementType::u32};
  runs.values = {bounds.data() + 1, ElementType::u32};
  const TensorType words{ElementType::u32, ElementType::u32, ElementType::u32};
  OwnedTensor sorted(destination.operation,
                     plain_matrix_type(words, OuterForm::dense, list.outer_dimension), runs.extents,
                     destination.source);
  scatter_entries(runs, {}, list.count, sorted);
  return sorted;
}

struct SortedRuns {
  const std::uint32_t* offsets;
  const std::uint32_t* begins;
  const std::uint32_t* ends;
  std::int64_t count;
};

template <class T> struct MarkedSum {
  Widened<T> sum;
  /// The segment that the sum belongs to.
  std::int32_t segment;
};

// Sums a segment's runs, and lists the inner coordinates that it has. Returns how many there are.
template <class T, class Index>
int sum_segment(SortedRuns runs, std::int32_t segment, const Index* inner, const T* values,
                MarkedSum<T>* sums, std::int32_t* found) {
  constexpr std::int64_t runs_ahead = 12;
  std::int32_t* next = found;
  for (std::int64_t run = runs.offsets[segment], last = runs.offsets[segment + 1]; run < last;
       ++run) {
    const std::int64_t later = runs.begins[std::min(run + runs_ahead, runs.count - 1)];
    __builtin_prefetch(inner + later);
    __builtin_prefetch(values + later);
    for (std::int64_t at = runs.begins[run], end = runs.ends[run]; at < end; ++at) {
      const Index index = inner[at];
      MarkedSum<T>& slot = sums[index];
      if (slot.segment == segment) {
        slot.sum += widened(values[at]);
      } else {
        slot = {widened(values[at]), segment};
        *next++ = static_cast<std::int32_t>(index);
      }
    }
  }
  return static_cast<int>(next - found);
}

template <class T> class Assembler {
public:
  Assembler(const MatrixArrays& list, const MatrixArrays& runs, bool sorts, OwnedTensor& result)
      : list_(list), runs_{static_cast<const std::uint32_t*>(runs.offsets.data()),
                           static_cast<const std::uint32_t*>(runs.inner.data()),
                           static_cast<const std::uint32_t*>(runs.values[0]), runs.count},
        sorts_(sorts), offsets_(result.allocate_offsets(1, runs.segments)),
        // Only the start of each task's part is ever touched.
        indices_(result.allocate_indices(1, list.count)),
        values_(static_cast<T*>(result.allocate_values(list.count)[0])) {}

  /// Fills the result, and tells which entries each task has written. The offsets skip the gaps.
  void run(std::span<PositionRange> kept, Source source) const {
    const int tasks = static_cast<int>(kept.size());
    const auto segments_of = [&](int task) {
      return share_of_segments({runs_.offsets, ElementType::u32}, list_.outer_extent(), task,
                               tasks);
    };
    const std::int64_t room = list_.inner_extent() + rank_padding;
    const WorkArray<MarkedSum<T>> sums(tasks * room, source);
    const WorkArray<std::int32_t> found(tasks * room, source);
    kept[0].begin = 0;
    if (tasks > 1) {
      run_tasks(tasks - 1, [&](int task) { kept[task + 1].begin = entries_in(segments_of(task)); });
    }
    for (int task = 1; task < tasks; ++task) {
      kept[task].begin += kept[task - 1].begin;
    }
    run_tasks(tasks, [&](int task) {
      kept[task].end =
          sum_share(segments_of(task), kept[task].begin, &sums[task * room], &found[task * room]);
    });
    offsets_.set(0, 0);
    run_tasks(tasks, [&](int task) {
      std::int64_t gap = kept[task].begin;
      for (const PositionRange& earlier : kept.first(task)) {
        gap -= earlier.size();
      }
      lower_integers(offsets_.from(1), segments_of(task), gap);
    });
  }

private:
  [[nodiscard]] std::int64_t entries_in(PositionRange segments) const {
    std::uint32_t entries = 0;
    for (std::int64_t run = runs_.offsets[segments.begin]; run < runs_.offsets[segments.end];
         ++run) {
      entries += runs_.ends[run] - runs_.begins[run];
    }
    return entries;
  }

  std::int64_t sum_share(PositionRange segments, std::int64_t to, MarkedSum<T>* sums,
                         std::int32_t* found) const {
    std::fill_n(sums, list_.inner_extent(), MarkedSum<T>{{}, -1});
    std::fill_n(found, std::min<std::int64_t>(list_.inner_extent(), max_ranked_keys) + rank_padding,
                0);
    std::array<std::int32_t, max_ranked_keys + rank_padding> ranks;
    for (auto segment = static_cast<std::int32_t>(segments.begin); segment < segments.end;
         ++segment) {
      const int length = list_.inner.visit([&](const auto* inner) {
        return sum_segment(runs_, segment, inner, static_cast<const T*>(list_.values[0]), sums,
                           found);
      });
      const bool is_ranked = sorts_ && length <= max_ranked_keys;
      if (is_ranked) {
        call_vectorised<rank_keys<16, std::int32_t>, rank_keys<32, std::int32_t>>(found, length, 0,
                                                                                  ranks.data());
      }
      indices_.from(to).visit([&, values = values_ + to](auto* indices) {
        for (std::int64_t k = 0; k < length; ++k) {
          const std::int64_t place = is_ranked ? ranks[k] : k;
          values[place] = static_cast<T>(sums[found[k]].sum);
          indices[place] = found[k];
        }
      });
      to += length;
      offsets_.set(segment + 1, to);
    }
    return to;
  }

  const MatrixArrays& list_;
  SortedRuns runs_;
  bool sorts_;
  IntegerWriter offsets_;
  IntegerWriter indices_;
  T* values_;
};

} // namespace

std::optional<OwnedTensor> assemble_elements(const WantedMatrix& destination, MatrixArrays list) {
  const ElementType element = destination.type.element;
  if (element < ElementType::f32 || list.count < min_assembled_entries ||
      list.count > largest_value(ElementType::u32) ||
      std::max(list.extents[0], list.extents[1]) > list.count / 8) {
    return std::nullopt;
  }
  if (!lists_elements(list)) {
    list.swap_levels();
    if (!lists_elements(list)) {
      return std::nullopt;
    }
  }
  const bool sorts = list.outer_dimension == destination.type.level(0).dimension;
  WantedMatrix segmented = destination.interim(OuterForm::dense, list.count);
  segmented.type = plain_matrix_type(segmented.type, OuterForm::dense, list.outer_dimension);
  OwnedTensor result = segmented.blank(list.extents);
  // All tasks' dense arrays together stay smaller than the entries, which are never copied.
  const int tasks = task_count(work_per_assembled_entry * static_cast<double>(list.count),
                               list.count / 2 / list.inner_extent());
  const WorkArray<PositionRange> ranges(tasks, destination.source);
  const std::span kept(ranges.data(), tasks);
  with_element_type(element, [&]<class T>(T) {
    if constexpr (element_type_of<T>() >= ElementType::f32) {
      const OwnedTensor runs = sort_runs(destination, list);
      Assembler<T>(list, arrays_of(runs), sorts, result).run(kept, destination.source);
    }
  });
  result.keep_entries(kept);
  if (sorts) {
    // Segments that were too long to rank are still unsorted.
    sort_segments(result);
  }
  return result;
}

} // namespace spardial::detail
