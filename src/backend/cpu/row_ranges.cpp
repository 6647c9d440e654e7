#include "backend/cpu/row_ranges.hpp"

#include "ir/range_workspace.hpp"
#include "storage/integers.hpp"
#include "support/element_types.hpp"
#include "support/threads.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

namespace spardial::detail {
namespace {

// A product's work is far from proportional to its operands' entries, so each thread takes many
// small ranges as it comes to them.
constexpr double max_ranges_per_task = 32;
constexpr double min_work_per_range = min_work_per_thread / 2;

// Beyond the words that a range is promised, so that two never share a cache line.
constexpr std::int64_t spare_words = range_workspace::first_free + 2 + (alignment / 8);

int count_ranges(double work, int tasks) {
  const double each = std::clamp(work / tasks / min_work_per_range, 1.0, max_ranges_per_task);
  return tasks == 1 ? 1 : tasks * static_cast<int>(each);
}

std::int64_t entries_before(const Statement& statement, Arguments tensors, std::int64_t row) {
  std::int64_t entries = 0;
  for (int id = 1; id < std::ssize(statement.tensors); ++id) {
    const Access& tensor = statement.tensors[id];
    if (tensor.type.is_sparse() && contains(tensor.loops, 0)) {
      const IntegerReader offsets(tensors[id]->axis(1).offsets, tensor.type.offset);
      entries += offsets[row] - offsets[0];
    }
  }
  return entries;
}

template <class Offset>
void move_row_ends(const void* offsets, std::int64_t first, std::int64_t last, std::int64_t start) {
  Offset* ends = static_cast<Offset*>(const_cast<void*>(offsets)) + 1;
#pragma omp simd
  for (std::int64_t row = first; row < last; ++row) {
    ends[row] += static_cast<Offset>(start);
  }
}

} // namespace

RowRanges::RowRanges(const Statement& statement, const Launcher& launcher, Arguments tensors)
    : kernel_(launcher.kernel()), tensors_(tensors), offset_type_(statement.result().type.offset),
      tasks_(task_count(launcher.work(tensors), launcher.rows(tensors))),
      range_count_(count_ranges(launcher.work(tensors), tasks_)), ranges_(range_count_ + 1),
      scratch_bytes_(launcher.scratch_bytes(tensors)),
      scratch_(checked_product(scratch_bytes_, tasks_)) {
  for (int range = 0; range <= range_count_; ++range) {
    const std::int64_t row = launcher.first_row(tensors, range, range_count_);
    const std::int64_t for_entries =
        entries_before(statement, tensors, row) / range_workspace::entries_per_word;
    ranges_[range] = {row, row + for_entries + (range * spare_words)};
  }
  workspace_ = WorkArray<std::int64_t>(ranges_[range_count_].first_word);
}

template <class Prepare> void RowRanges::run(KernelEntry entry, const Prepare& prepare) const {
  const int new_scratch = ranges_[range_count_].first_row == 1 ? range_workspace::for_lone_row : 1;
  std::atomic<int> taken{0};
  run_tasks(tasks_, [&](int task) {
    bool is_first = true;
    for (int range = 0; (range = taken.fetch_add(1, std::memory_order_relaxed)) < range_count_;) {
      const std::int64_t first = ranges_[range].first_row;
      const std::int64_t last = ranges_[range + 1].first_row;
      prepare(range, first, last);
      if (first < last) {
        word(range, range_workspace::has_new_scratch) =
            std::exchange(is_first, false) ? new_scratch : 0;
        // An entry point moves the counters on to its first row.
        entry(tensors_, first, last, scratch_.data() + (task * scratch_bytes_),
              &word(range, 0) - first);
      }
    }
  });
}

void RowRanges::run_symbolic_kernel() const {
  run(kernel_.symbolic, [&](int range, std::int64_t /*first*/, std::int64_t /*last*/) {
    word(range, range_workspace::entries) = 0;
  });
}

std::optional<RowRanges::Entry> RowRanges::find_lacking_entry() const noexcept {
  run_symbolic_kernel();
  for (int range = 0; range < range_count_; ++range) {
    if (const std::int64_t row = word(range, range_workspace::entries); row > 0) {
      return Entry{ranges_[range].first_row + row - 1,
                   word(range, range_workspace::lacking_column)};
    }
  }
  return std::nullopt;
}

std::int64_t RowRanges::run_symbolic_phase() const noexcept {
  run_symbolic_kernel();
  std::int64_t total = 0;
  for (int range = 0; range < range_count_; ++range) {
    total += std::exchange(word(range, range_workspace::entries), total);
  }
  return total;
}

void RowRanges::run_numeric_phase() const noexcept {
  const auto move =
      size_of(offset_type_) == 4 ? move_row_ends<std::uint32_t> : move_row_ends<std::uint64_t>;
  run(kernel_.run, [&](int range, std::int64_t first, std::int64_t last) {
    if (const std::int64_t start = word(range, range_workspace::entries); start > 0) {
      move(tensors_[0]->axis(1).offsets, first, last, start);
    }
  });
}

void RowRanges::close_gaps(OwnedTensor& result) const {
  const IntegerWriter offsets(result.descriptor().axis(1).offsets, offset_type_);
  std::vector<PositionRange> kept;
  std::int64_t end = 0;
  for (int range = 0; range < range_count_; ++range) {
    const PositionRange ends{ranges_[range].first_row + 1, ranges_[range + 1].first_row + 1};
    if (ends.size() > 0) {
      kept.push_back({word(range, range_workspace::entries), offsets[ends.end - 1]});
      lower_integers(offsets, ends, kept.back().begin - end);
      end += kept.back().size();
    }
  }
  result.keep_entries(kept);
}

} // namespace spardial::detail
