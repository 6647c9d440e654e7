// Running one kernel: how much work it is, how its rows are shared out, and its scratch.
#pragma once

#include "backend/backend.hpp"
#include "backend/cpu/partial_sums.hpp"
#include "cache/loader.hpp"
#include "ir/structural.hpp"
#include "planner/plan/guards.hpp"
#include "support/threads.hpp"

#include <cstdint>
#include <vector>

namespace spardial::detail {

/// A kernel, and where to read the sizes that a launch needs among its arguments.
class Launcher final : public Executable {
public:
  Launcher(const Program& program, std::shared_ptr<const Kernel> kernel);

  [[nodiscard]] const Kernel& kernel() const { return *kernel_; }

  [[nodiscard]] std::int64_t rows(Arguments tensors) const {
    return !is_shared_ ? 1 : (block_height_ == 1 ? rows_.read(tensors) : block_rows_of(tensors));
  }

  [[nodiscard]] double work(Arguments tensors) const {
    if (structural_) {
      return structural_work(*structural_, tensors);
    }
    std::int64_t entries = passes_over_rows_ * rows(tensors);
    for (const int tensor : sparse_) {
      entries += tensors[tensor]->size;
    }
    double total = static_cast<double>(entries) * work_per_entry_;
    for (const ExtentRef& width : widths_) {
      total *= static_cast<double>(width.read(tensors));
    }
    // Dense loops fill vectors.
    return widths_.empty() ? total : total / 8;
  }

  /// The first row of a task, such that all tasks have about equal work.
  [[nodiscard]] std::int64_t first_row(Arguments tensors, int task, int tasks) const;

  /// What one of so many threads needs, rounded up to whole cache lines.
  [[nodiscard]] std::int64_t scratch_bytes(Arguments tensors, int tasks = 1) const;

  /// Runs a range of rows on this thread.
  void run_range(KernelEntry entry, Arguments tensors, std::int64_t first, std::int64_t last,
                 std::byte* scratch, std::int64_t* counters) const;

  /// Runs all rows. It throws only before any has run.
  void run(KernelEntry entry, Arguments tensors, std::int64_t* counters = nullptr) const;

  /// Runs all rows of a kernel that has no symbolic phase. A small one is a single jump.
  [[gnu::always_inline]] void run_all(Arguments tensors) const {
    if (is_bare_ && (is_serial_ || work(tensors) < 2 * min_work_per_thread)) {
      kernel_->run(tensors, 0, rows(tensors), nullptr, nullptr);
    } else {
      run(kernel_->run, tensors);
    }
  }

private:
  [[nodiscard]] std::int64_t block_rows_of(Arguments tensors) const;
  void run_parts(KernelEntry entry, Arguments tensors) const;
  [[nodiscard]] int count_joined_parts(Arguments tensors, double total) const;
  void share_rows(KernelEntry entry, Arguments tensors, std::int64_t* counters) const;
  [[nodiscard]] std::int64_t balanced_row(Arguments tensors, int task, int tasks) const;
  [[nodiscard]] int count_tasks(Arguments tensors, double total) const;
  [[nodiscard]] std::int64_t scratch_per_row(Arguments tensors) const;
  [[nodiscard]] std::int64_t rows_per_call(Arguments tensors) const;

  std::shared_ptr<const Kernel> kernel_;
  /// The statement, if it is structural.
  std::unique_ptr<const Statement> structural_;
  bool has_row_blocks_;
  /// Whether the kernel needs neither scratch nor blocks.
  bool is_bare_;
  std::int64_t passes_over_rows_ = 0;
  PartialSums partial_sums_;
  /// Whether threads can share ranges of it, by its program or by its schedule.
  bool is_shared_ = false;
  /// Whether threads share neither ranges nor parts of it.
  bool is_serial_ = true;
  bool scratch_grows_with_rows_ = false;
  /// The ranges of a blocked result count rows of blocks.
  std::int64_t block_height_ = 1;
  double work_per_entry_ = 1;
  ExtentRef rows_;
  /// Loop 0, where every call passes over it.
  ExtentRef reread_;
  /// The first sparse operand whose rows are loop 0's, or 0.
  int lead_ = 0;
  ElementType lead_offset_ = ElementType::i32;
  std::vector<int> sparse_;
  std::vector<ExtentRef> widths_;
  std::vector<ExtentRef> scratch_extents_;
};

} // namespace spardial::detail
