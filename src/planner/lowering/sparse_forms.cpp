#include "planner/lowering/sparse_forms.hpp"

#include <utility>

namespace spardial::detail {
namespace {

// How many more of a value's sparse operands are stored by rows than by columns.
int votes_for_rows(Value value) {
  if (value.rank() != 2 || !value.type().is_sparse) {
    return 0;
  }
  if (value.is(Operation::operand) || value.is(Operation::materialize)) {
    return value.stored_type().level(0).dimension == 0 ? 1 : -1;
  }
  int votes = 0;
  for (const Value input : value.inputs()) {
    votes += votes_for_rows(input);
  }
  return value.is(Operation::transpose) ? -votes : votes;
}

} // namespace

int choose_rows(Lowerer& lowerer, Value value, const Loops& axes, Use use) {
  if (axes.size() != 2) {
    return -1;
  }
  int votes = 2 * votes_for_rows(value);
  if (const int wanted = use == Use::sparse_destination ? lowerer.steps().rows_of_result(axes) : -1;
      wanted >= 0) {
    votes += wanted == axes[0] ? 3 : -3;
  }
  const int preferred = votes >= 0 ? 0 : 1;
  for (const int dimension : {preferred, 1 - preferred}) {
    if (!lowerer.shapes().is_hypersparse(axes[dimension])) {
      return dimension;
    }
  }
  return -1;
}

Formula sorted_in_format(Lowerer& lowerer, Term value, int rows) {
  StepBuilder& steps = lowerer.steps();
  return steps.ordered(steps.in_format(std::move(value.formula), value.axes, rows));
}

Formula target_by_rows(Lowerer& lowerer, ElementType element, const Loops& axes, int rows,
                       Use use) {
  StepBuilder& steps = lowerer.steps();
  // Any type holds a bool.
  if (use == Use::sparse_destination && steps.rows_of_result(axes) == rows &&
      (element == steps.result_element() || element == ElementType::boolean)) {
    return steps.take_result(axes);
  }
  return steps.blank(steps.format_for(element, axes, rows), axes);
}

Formula run_by_rows(Lowerer& lowerer, Formula operation, const Loops& axes, int rows, Use use) {
  Formula target = target_by_rows(lowerer, operation.type, axes, rows, use);
  operation.type = target.type;
  lowerer.steps().run_structural(target, std::move(operation), {rows});
  return target;
}

Formula reindexed(Lowerer& lowerer, Term value, const Loops& axes,
                  const std::vector<LinearForm>& coordinates, bool reorders) {
  StepBuilder& steps = lowerer.steps();
  Formula list = sorted_in_format(lowerer, std::move(value), -1);
  for (int& loop : list.loops) {
    loop = lowerer.shapes().new_loop(lowerer.shapes().source_of(loop));
  }
  std::vector<Extent> table;
  for (const LinearForm& form : coordinates) {
    table.insert(table.end(), form.begin(), form.end());
  }
  const Formula target = steps.blank(steps.format_for(list.type, axes, -1), axes, reorders);
  steps.run_structural(
      target, structural(Kind::reindex, target.type, {list, steps.measured(std::move(table))}), {});
  return steps.ordered(target);
}

Formula shifted(Lowerer& lowerer, Term value, const Loops& axes,
                const std::vector<Extent>& shifts) {
  std::vector<LinearForm> coordinates;
  for (std::size_t dimension = 0; dimension < axes.size(); ++dimension) {
    LinearForm& form = coordinates.emplace_back(value.axes.size(), 0);
    if (dimension < form.size()) {
      form[dimension] = 1;
    }
    form.push_back(shifts[dimension]);
  }
  return reindexed(lowerer, std::move(value), axes, coordinates);
}

} // namespace spardial::detail
