#include "planner/lifetimes.hpp"

#include <ranges>

namespace spardial::detail {
namespace {

bool keeps_every_entry(const Step& step) {
  if (step.kind != Step::Kind::kernel || step.statement().formula.is(Kind::unite)) {
    return true;
  }
  const Formula& formula = step.statement().formula;
  return sparse_loads(formula).size() == 1 && !formula.is(Kind::filter) &&
         !formula.is(Kind::reduce);
}

} // namespace

void find_last_uses(Plan& plan) {
  for (int position = 0; position < std::ssize(plan.steps); ++position) {
    for (const int used : plan.steps[position].slots) {
      for (int slot = used; slot >= 0; slot = plan.slots[slot].pattern_owner) {
        plan.slots[slot].last_use = position;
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
