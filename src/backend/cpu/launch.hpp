// Running one kernel: how much work it is, how its rows are shared out, and its scratch.
#pragma once

#include "cache/loader.hpp"
#include "planner/guards.hpp"
#include "support/threads.hpp"

#include <cstdint>
#include <vector>

namespace spardial::detail {

/// A kernel, and where to read the sizes that a launch needs among the program's tensors.
class Launcher {
public:
  Launcher() = default;
  Launcher(const Program& program, const Kernel& kernel);

  [[nodiscard]] const Kernel& kernel() const { return *kernel_; }

  [[nodiscard]] std::int64_t rows(Arguments tensors) const {
    return is_shared_ ? rows_.read(tensors) : 1;
  }

  [[nodiscard]] double work(Arguments tensors) const {
    std::int64_t entries = sparse_.empty() || lead_ > 0 ? rows(tensors) : 0;
    for (const int tensor : sparse_) {
      entries += tensors[tensor]->size;
    }
    auto total = static_cast<double>(entries);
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

private:
  [[nodiscard]] int count_tasks(Arguments tensors, double total) const;
  [[nodiscard]] std::int64_t scratch_per_row(Arguments tensors) const;
  [[nodiscard]] std::int64_t rows_per_call(Arguments tensors) const;

  const Kernel* kernel_ = nullptr;
  /// Whether threads can share it, by its program or by its schedule.
  bool is_shared_ = false;
  bool scratch_grows_with_rows_ = false;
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
