#include "backend/cpu/pipeline.hpp"

#include "support/threads.hpp"

#include <algorithm>
#include <memory>

namespace spardial::detail {
namespace {

// For each temporary. Several fit a second-level cache. With smaller panels, the steps would too
// often drive each other's dense operands out of it.
constexpr std::int64_t panel_bytes = std::int64_t{128} << 10U;

using Launchers = std::span<const std::shared_ptr<const Executable>>;
using Outline = RankedDescriptor<max_rank>;

// Each task has its own temporaries, its own list of each step's tensors, and its own scratch.
class Pipeline {
public:
  Pipeline(Frame& frame, std::span<const Step> steps, Launchers launchers)
      : plan_(frame.plan()), steps_(steps), launchers_(launchers),
        temporaries_(static_cast<int>(steps.size()) - 1), outlines_(temporaries_),
        capacities_(temporaries_) {
    for (int step = 0; step <= temporaries_; ++step) {
      widest_ = std::max(widest_, std::ssize(steps_[step].slots));
    }
    for (int step = 0; step < temporaries_; ++step) {
      std::construct_at(&outlines_[step], frame.outline(steps_[step].slots[0]));
    }
    shared_ = WorkArray<const Descriptor*>(list_size());
    list_tensors(frame, outlines_.data(), shared_.data());
  }

  void run(Frame& frame) {
    double work = 0;
    std::int64_t scratch_bytes = 0;
    int heaviest = 0;
    for (int step = 0; step <= temporaries_; ++step) {
      const double here = launcher(step).work(tensors(step));
      heaviest = here > launcher(heaviest).work(tensors(heaviest)) ? step : heaviest;
      work += here;
      scratch_bytes = std::max(scratch_bytes, launcher(step).scratch_bytes(tensors(step)));
    }
    const std::int64_t rows = launcher(0).rows(tensors(0));
    std::int64_t task_bytes = scratch_bytes;
    for (int step = 0; step < temporaries_; ++step) {
      capacities_[step] = capacity(step, rows);
      task_bytes = checked_sum(task_bytes, capacities_[step]);
    }

    const int tasks = task_count(work, rows);
    const WorkArray<std::byte> memory(checked_product(task_bytes, tasks));
    const WorkArray<Outline> outlines(std::int64_t{tasks} * temporaries_);
    const WorkArray<const Descriptor*> lists(tasks * list_size());
    run_tasks(tasks, [&](int task) {
      Outline* own = &outlines[std::int64_t{task} * temporaries_];
      const Descriptor** list = &lists[task * list_size()];
      std::uninitialized_copy_n(outlines_.data(), temporaries_, own);
      list_tensors(frame, own, list);
      const Launcher& lead = launcher(heaviest);
      run_rows(lead.first_row(tensors(heaviest), task, tasks),
               lead.first_row(tensors(heaviest), task + 1, tasks), own, list,
               memory.data() + (task * task_bytes), scratch_bytes);
    });
  }

private:
  [[nodiscard]] const Launcher& launcher(int step) const {
    return static_cast<const Launcher&>(*launchers_[step]);
  }
  [[nodiscard]] std::int64_t list_size() const { return widest_ * (temporaries_ + 1); }
  [[nodiscard]] Arguments tensors(int step) const { return &shared_[step * widest_]; }
  [[nodiscard]] const TensorType& type(int step) const {
    return plan_.slots[steps_[step].slots[0]].type;
  }

  void list_tensors(const Frame& frame, const Outline* outlines, const Descriptor** list) const {
    for (int step = 0; step <= temporaries_; ++step, list += widest_) {
      std::ranges::transform(steps_[step].slots, list, [&](int slot) {
        for (int writer = 0; writer < temporaries_; ++writer) {
          if (steps_[writer].slots[0] == slot) {
            return &outlines[writer].head;
          }
        }
        return &frame[slot];
      });
    }
  }

  [[nodiscard]] std::int64_t bytes(int step, std::int64_t first, std::int64_t last) const {
    const Descriptor& tensor = outlines_[step].head;
    return checked_product(values_before(type(step), tensor, last) -
                               values_before(type(step), tensor, first),
                           size_of(type(step).element));
  }

  // In bytes, or `known` if that is more. Most rows are passed over in bulk.
  [[nodiscard]] std::int64_t longest_row(int step, std::int64_t first, std::int64_t last,
                                         std::int64_t known) const {
    const std::int64_t all = bytes(step, first, last);
    if (all <= known || last - first == 1) {
      return std::max(all, known);
    }
    const std::int64_t middle = first + ((last - first) / 2);
    return longest_row(step, middle, last, longest_row(step, first, middle, known));
  }

  // A panel has at least one row, however long.
  [[nodiscard]] std::int64_t capacity(int step, std::int64_t rows) const {
    const std::int64_t distinct = type(step).is_sparse() ? rows : std::min<std::int64_t>(rows, 1);
    const std::int64_t largest =
        longest_row(step, 0, distinct, std::min(panel_bytes, bytes(step, 0, rows)));
    return checked_sum(largest, alignment - 1) / alignment * alignment;
  }

  [[nodiscard]] std::int64_t panel_end(std::int64_t first, std::int64_t last) const {
    for (int step = 0; step < temporaries_; ++step) {
      std::int64_t fits = first + 1;
      while (fits < last) {
        const std::int64_t middle = last - ((last - fits) / 2);
        if (bytes(step, first, middle) <= panel_bytes) {
          fits = middle;
        } else {
          last = middle - 1;
        }
      }
    }
    return last;
  }

  void run_rows(std::int64_t first, std::int64_t last, Outline* own, Arguments list,
                std::byte* memory, std::int64_t scratch_bytes) const {
    while (first < last) {
      const std::int64_t end = panel_end(first, last);
      std::byte* values = memory + scratch_bytes;
      for (int step = 0; step <= temporaries_; ++step) {
        if (step < temporaries_) {
          place_values(type(step), own[step].head, values, first);
          values += capacities_[step];
        }
        launcher(step).run_range(launcher(step).kernel().run, list + (step * widest_), first, end,
                                 memory, nullptr);
      }
      first = end;
    }
  }

  const Plan& plan_;
  std::span<const Step> steps_;
  Launchers launchers_;
  int temporaries_;
  std::int64_t widest_ = 0;
  WorkArray<Outline> outlines_;
  WorkArray<std::int64_t> capacities_;
  WorkArray<const Descriptor*> shared_;
};

} // namespace

void run_pipeline(Frame& frame, std::span<const Step> steps, Launchers launchers) {
  Pipeline(frame, steps, launchers).run(frame);
}

} // namespace spardial::detail
