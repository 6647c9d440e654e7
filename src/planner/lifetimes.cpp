#include "planner/lifetimes.hpp"

#include <ranges>

namespace spardial::detail {
namespace {

bool keeps_every_entry(const Step& step) {
  if (step.kind != Step::Kind::kernel) {
    return step.kind == Step::Kind::convert || step.kind == Step::Kind::order ||
           step.kind == Step::Kind::fit;
  }
  const Formula& formula = step.statement().formula;
  return formula.is(Kind::unite) ||
         (sparse_loads(formula).size() == 1 && !formula.is(Kind::filter) &&
          !formula.is(Kind::reduce) && !formula.is_structural());
}

void keep_until(Plan& plan, int slot, int position) {
  if (slot >= 0) {
    plan.slots[slot].last_use = std::max(plan.slots[slot].last_use, position);
    keep_until(plan, plan.slots[slot].pattern_owner, position);
    keep_until(plan, plan.slots[slot].base, position);
  }
}

} // namespace

void find_last_uses(Plan& plan) {
  std::vector<bool> is_made(plan.slots.size());
  // What was made before a loop over panels lasts until that ends.
  std::vector<bool> is_invariant = is_made;
  int loop_end = 0;
  for (int position = 0; position < std::ssize(plan.steps); ++position) {
    const Step& step = plan.steps[position];
    if (step.kind == Step::Kind::open_panels) {
      is_invariant = is_made;
      for (loop_end = position; plan.steps[loop_end].kind != Step::Kind::close_panels;) {
        ++loop_end;
      }
    }
    is_made[step.slots[0]] = true;
    for (const int used : step.slots) {
      keep_until(plan, used, position);
      for (int slot = 0; position < loop_end && slot < std::ssize(plan.slots); ++slot) {
        if (is_invariant[slot] && plan.slots[slot].last_use == position) {
          keep_until(plan, slot, loop_end);
        }
      }
    }
  }
}

void find_parts_of_result(Plan& plan) {
  const TensorType& result = plan.slots[0].type;
  // Only there is each entry counted by an offset.
  plan.slots[0].is_part_of_result = result.is_sparse() &&
                                    result.level(result.level_count - 1).kind != LevelKind::dense &&
                                    !result.is_blocked();
  for (const Step& step : std::views::reverse(plan.steps)) {
    if (plan.slots[step.slots[0]].is_part_of_result && keeps_every_entry(step)) {
      for (const int slot : step.slots) {
        plan.slots[slot].is_part_of_result = plan.slots[slot].type.is_sparse();
      }
    }
  }
}

} // namespace spardial::detail
