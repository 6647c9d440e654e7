#include "planner/panels.hpp"

namespace spardial::detail {
namespace {

// Whether a range of loop 0 touches one stretch of the tensor's values.
bool is_by_rows(const Access& tensor) {
  return tensor.type.rank > 0 && tensor.loop_of_level(0) == 0 &&
         std::ranges::count(tensor.loops, 0) == 1;
}

bool can_join(const Step& step) {
  return step.row_loop >= 0 && (step.statement().output == Output::dense ||
                                step.statement().output == Output::shared_pattern);
}

// Whether the steps from `first` to `last` can run panel by panel, leaving only the last's result.
bool forms_pipeline(const Plan& plan, int first, int last) {
  for (int position = first; position <= last; ++position) {
    const Step& step = plan.steps[position];
    if (!can_join(step) || step.row_loop != plan.steps[last].row_loop) {
      return false;
    }
    const Slot& written = plan.slots[step.slots[0]];
    const bool has_own_pattern = written.type.is_sparse() && written.pattern_owner < 0;
    if (position < last && (written.last_use > last || has_own_pattern || written.base >= 0 ||
                            !is_by_rows(step.statement().result()))) {
      return false;
    }
    for (std::size_t tensor = 1; tensor < step.slots.size(); ++tensor) {
      const int slot = step.slots[tensor];
      for (int writer = first; writer < position; ++writer) {
        if (plan.steps[writer].slots[0] == slot && !is_by_rows(step.statement().tensors[tensor])) {
          return false;
        }
      }
    }
  }
  return true;
}

// A pipeline writes the destination before its first steps have read all their rows.
bool overlaps_destination(const Plan& plan, int first, int last) {
  const auto lies_in = [&](const Step& step, int argument) {
    return std::ranges::any_of(step.slots,
                               [&](int slot) { return plan.base_of(slot) == argument; });
  };
  for (int position = first; position < last && plan.steps[last].slots[0] == 0; ++position) {
    for (const Guards::OperandGuard& operand : plan.guards.operands) {
      if (operand.overlap != Overlap::none && lies_in(plan.steps[position], operand.argument)) {
        return true;
      }
    }
  }
  return false;
}

} // namespace

void join_panels(Plan& plan) {
  // A panel's values are never stored whole, which a result's must be.
  if (plan.result_count > 1) {
    return;
  }
  for (int last = static_cast<int>(plan.steps.size()) - 1; last > 0; --last) {
    for (int first = 0; first < last; ++first) {
      if (!forms_pipeline(plan, first, last) || overlaps_destination(plan, first, last)) {
        continue;
      }
      for (int position = first; position < last; ++position) {
        plan.steps[position].joins_next = true;
      }
      last = first;
    }
  }
}

} // namespace spardial::detail
