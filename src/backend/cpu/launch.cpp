#include "backend/cpu/launch.hpp"

#include "storage/integers.hpp"
#include "storage/memory.hpp"
#include "support/threads.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <ranges>

namespace spardial::detail {
namespace {

// Starting and ending a row takes as long as this many entries.
constexpr double row_cost = 4;

// Finding a range of columns in a row takes as long as this many entries.
constexpr double reread_cost = 10;

// Sums that wait for an epilogue should not leave the second-level cache.
constexpr std::int64_t max_scratch_for_rows = std::int64_t{128} << 10U;

constexpr int max_stack_words = 64;
constexpr int max_pieces = 16;
constexpr int max_helped = 3;

struct alignas(alignment) Progress {
  std::atomic<int> taken;
};

// A solver multiplies by one matrix again and again. If every other product takes its pieces in
// reverse, each starts with those that the last left in the second-level cache.
bool takes_turn_backwards() {
  static constinit thread_local bool is_backwards = false;
  return is_backwards = !is_backwards;
}

bool is_sliced(const Descriptor& matrix) {
  return matrix.layout.packing == Packing::slices || matrix.layout.packing == Packing::coded_slices;
}

ExtentRef find_extent(const Statement& statement, int loop) {
  const auto [tensor, dimension] = statement.source_of(loop);
  return {statement.argument(tensor), dimension};
}

// The statement with the most loops has most of the work.
const Statement& heaviest(const Program& program) {
  return *std::ranges::max_element(program.statements, {}, &Statement::loop_count);
}

} // namespace

Launcher::Launcher(const Program& program, std::shared_ptr<const Kernel> kernel)
    : kernel_(std::move(kernel)), has_row_blocks_(program.has_row_blocks()),
      is_bare_(kernel_->scratch.bytes == 0 && !has_row_blocks_), partial_sums_(program) {
  const Statement& statement = heaviest(program);
  is_shared_ = statement.splittable || kernel_->sharing.loop >= 0;
  Loops sparse_loops;
  for (int id = 1; id < std::ssize(statement.tensors); ++id) {
    const Access& tensor = statement.tensors[id];
    if (!tensor.type.is_sparse()) {
      continue;
    }
    sparse_.push_back(statement.argument(id));
    sparse_loops.insert(sparse_loops.end(), tensor.loops.begin(), tensor.loops.end());
    if (statement.splittable && lead_ == 0 && contains(tensor.loops, 0)) {
      lead_ = statement.argument(id);
      lead_offset_ = tensor.type.offset;
    }
  }
  passes_over_rows_ = sparse_.empty() || lead_ > 0 ? std::ssize(program.statements) : 0;
  if (is_shared_) {
    rows_ = find_extent(statement, std::max(kernel_->sharing.loop, 0));
    reread_ = find_extent(statement, 0);
  }
  for (int loop = sparse_.empty() && statement.splittable ? 1 : 0; loop < statement.loop_count();
       ++loop) {
    if (!contains(sparse_loops, loop)) {
      widths_.push_back(find_extent(statement, loop));
    }
  }
  for (const int loop : kernel_->scratch.loops) {
    if (loop == 0 && statement.splittable && !kernel_->scratch.is_row) {
      scratch_grows_with_rows_ = true;
    } else {
      scratch_extents_.push_back(find_extent(statement, loop));
    }
  }
}

std::int64_t Launcher::first_row(Arguments tensors, int task, int tasks) const {
  const std::int64_t row = balanced_row(tensors, task, tasks);
  return has_row_blocks_ && task < tasks ? row / block_rows * block_rows : row;
}

std::int64_t Launcher::balanced_row(Arguments tensors, int task, int tasks) const {
  const std::int64_t count = rows(tensors);
  if (task == 0 || task == tasks) {
    return task == 0 ? 0 : count;
  }
  if (lead_ == 0) {
    return (count / tasks * task) + (count % tasks * task / tasks);
  }
  const IntegerReader offsets(tensors[lead_]->axis(1).offsets, lead_offset_);
  const auto work_before = [&](std::int64_t row) {
    return static_cast<double>(offsets[row] - offsets[0]) + (row_cost * static_cast<double>(row));
  };
  const double wanted = work_before(count) * task / tasks;
  return *std::ranges::partition_point(std::views::iota(std::int64_t{0}, count + 1),
                                       [&](std::int64_t row) { return work_before(row) < wanted; });
}

std::int64_t Launcher::scratch_per_row(Arguments tensors) const {
  std::int64_t bytes = kernel_->scratch.bytes;
  for (const ExtentRef& extent : scratch_extents_) {
    bytes = checked_product(bytes, extent.read(tensors));
  }
  if (kernel_->scratch.is_row) {
    bytes = checked_product(kernel_->scratch.bytes, padded_row(bytes / kernel_->scratch.bytes));
  }
  return bytes;
}

std::int64_t Launcher::rows_per_call(Arguments tensors) const {
  const std::int64_t fitting =
      max_scratch_for_rows / std::max<std::int64_t>(scratch_per_row(tensors), 1);
  return std::max<std::int64_t>(std::min(fitting, rows(tensors)), 1);
}

std::int64_t Launcher::scratch_bytes(Arguments tensors, int tasks) const {
  std::int64_t bytes = scratch_per_row(tensors);
  if (scratch_grows_with_rows_) {
    bytes *= rows_per_call(tensors);
  } else if (tasks > 1 && contains(kernel_->scratch.loops, kernel_->sharing.loop)) {
    bytes = bytes / rows(tensors) * ((rows(tensors) / tasks) + 1);
  }
  return bytes == 0 ? 0 : checked_product((bytes / alignment) + 1, alignment);
}

void Launcher::run_range(KernelEntry entry, Arguments tensors, std::int64_t first,
                         std::int64_t last, std::byte* scratch, std::int64_t* counters) const {
  if (has_row_blocks_) {
    for (; first < last; first += block_rows) {
      entry(tensors, first, std::min(first + block_rows, last), scratch,
            counters + partial_sums_.words_before(first));
    }
    return;
  }
  const std::int64_t step = scratch_grows_with_rows_ ? rows_per_call(tensors) : last - first;
  for (; first < last; first += step) {
    entry(tensors, first, std::min(first + step, last), scratch, counters);
  }
}

int Launcher::count_tasks(Arguments tensors, double total) const {
  if (!kernel_->sharing.rereads) {
    return task_count(total, rows(tensors));
  }
  // Each thread looks at every row, which must stay cheap beside its share of the entries.
  const double looking = reread_cost * static_cast<double>(reread_.read(tensors) + 1);
  return task_count(total, std::min(rows(tensors), static_cast<std::int64_t>(total / looking)));
}

void Launcher::run(KernelEntry entry, Arguments tensors, std::int64_t* counters) const {
  const std::int64_t count = rows(tensors);
  // One block is never shared, so a small call needs no tasks and no allocation.
  if (has_row_blocks_ && kernel_->scratch.bytes == 0 && count > 0 && count <= block_rows &&
      partial_sums_.words_before(block_rows) <= max_stack_words) {
    std::array<std::int64_t, max_stack_words> words;
    entry(tensors, 0, count, nullptr, words.data());
    partial_sums_.add_up(words.data(), count, tensors);
    return;
  }
  if (partial_sums_.empty()) {
    share_rows(entry, tensors, counters);
    return;
  }
  const WorkArray<std::int64_t> sums(partial_sums_.words_before(count + block_rows - 1));
  share_rows(entry, tensors, sums.data());
  partial_sums_.add_up(sums.data(), count, tensors);
}

void Launcher::share_rows(KernelEntry entry, Arguments tensors, std::int64_t* counters) const {
  const double total = work(tensors);
  const int tasks = count_tasks(tensors, total);
  const std::int64_t bytes = scratch_bytes(tensors, tasks);
  const auto scratch =
      bytes == 0 ? WorkArray<std::byte>() : WorkArray<std::byte>(checked_product(bytes, tasks));
  const bool is_backwards =
      !sparse_.empty() && is_sliced(*tensors[sparse_[0]]) && takes_turn_backwards();
  if (tasks == 1 && !is_backwards) {
    run_range(entry, tensors, 0, rows(tensors), scratch.data(), counters);
    return;
  }
  // A row's scratch is cleared at each call, so a piece must have the work to pay for that.
  const double min_piece =
      min_work_per_thread + (kernel_->scratch.is_row ? static_cast<double>(bytes) : 0);
  const auto pieces = static_cast<int>(
      std::clamp<double>(total / tasks / min_piece, 1, kernel_->sharing.rereads ? 1 : max_pieces));
  const auto run_piece = [&](int task, int owner, int piece) {
    const int part = (owner * pieces) + (is_backwards ? pieces - 1 - piece : piece);
    run_range(entry, tensors, first_row(tensors, part, tasks * pieces),
              first_row(tensors, part + 1, tasks * pieces), scratch.data() + (task * bytes),
              counters);
  };
  if (tasks == 1) {
    for (int piece = 0; piece < pieces; ++piece) {
      run_piece(0, 0, piece);
    }
    return;
  }
  // Each thread starts on its own rows, which its cache may hold from the last call, and then helps
  // with the others': equal entries are not equal time, nor are all cores equally free.
  const WorkArray<Progress> progress(tasks);
  std::uninitialized_value_construct_n(progress.data(), tasks);
  run_tasks(tasks, [&](int task) {
    for (int turn = 0; turn < (pieces > 1 ? std::min(tasks, 1 + max_helped) : 1); ++turn) {
      const int owner = (task + turn) % tasks;
      for (int piece = 0;
           (piece = progress[owner].taken.fetch_add(1, std::memory_order_relaxed)) < pieces;) {
        run_piece(task, owner, piece);
      }
    }
  });
}

} // namespace spardial::detail
