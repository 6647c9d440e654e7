#include "planner/unchecked_operands.hpp"

#include "ir/forms.hpp"

#include <algorithm>

namespace spardial::detail {
namespace {

// SpMV by rows or by columns, and SpMM by rows, where each entry's term needs its column.
bool checks_indices(const Step& step) {
  if (step.kind != Step::Kind::kernel) {
    return false;
  }
  const Statement& statement = step.statement();
  const auto loads = sparse_loads(statement.formula);
  if (statement.reduction() == nullptr || !is_pointwise(statement.formula) ||
      statement.output != Output::dense || loads.size() != 1 ||
      find_node(statement.formula, Kind::index) != nullptr) {
    return false;
  }
  const Access& matrix = statement.tensors[loads[0]->id];
  const int rank = statement.result().type.rank;
  const Loops& reduced = statement.reduction()->loops;
  if (statement.loop_count() != rank + 1 || reduced.size() != 1 ||
      !contains(matrix.loops, reduced[0])) {
    return false;
  }
  return statement.splittable
             ? rank <= 2 && is_schedulable_reduction(statement) && matrix.loop_of_level(0) == 0
             : rank == 1;
}

} // namespace

void check_indices_in_kernels(Plan& plan) {
  for (int argument = plan.result_count; argument < plan.argument_count; ++argument) {
    if (plan.slots[argument].layout.packing == Packing::unchecked) {
      plan.unchecked.push_back(argument);
    }
  }
  // A bad index is known only after the kernel, which must not have spoilt anything by then.
  const bool is_harmless =
      std::ssize(plan.fresh_results) == plan.result_count && !plan.has_hypersparse_temporary;
  plan.checks_first = std::ranges::any_of(plan.unchecked, [&](int argument) {
    const auto borrows = [&](const Slot& slot) {
      return slot.base == argument || slot.pattern_owner == argument;
    };
    const auto trusts = [&](const Step& step) {
      return contains(step.slots, argument) && !checks_indices(step);
    };
    return !is_harmless || std::ranges::any_of(plan.slots, borrows) ||
           std::ranges::any_of(plan.steps, trusts);
  });
  for (const int argument : plan.unchecked) {
    for (Step& step : plan.steps) {
      if (!plan.checks_first && contains(step.slots, argument)) {
        step.statement().tensors[position_of(step.slots, argument)].layout.packing =
            Packing::unchecked;
      }
    }
  }
}

} // namespace spardial::detail
