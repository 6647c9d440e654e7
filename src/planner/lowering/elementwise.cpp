#include "planner/lowering/elementwise.hpp"

#include <utility>

namespace spardial::detail {

Formula extremum_of_pair(Lowerer& lowerer, Function function, std::vector<Term> pair,
                         const Loops& axes) {
  StepBuilder& steps = lowerer.steps();
  const bool is_sparse = pair[0].formula.sparse && pair[1].formula.sparse;
  for (Term& term : pair) {
    if (term.formula.sparse) {
      term.formula = is_sparse ? steps.cleaned(steps.stored(std::move(term.formula), axes))
                               : steps.densified(std::move(term.formula), axes);
    }
  }
  if (is_sparse) {
    const auto on_union = [&](const Term& own, const Term& other) {
      const Term zeros{masked(other.formula, constant(0, own.formula.type)), axes};
      return Term{steps.materialize(lowerer.fusion().sum(Function::add, {own, zeros}, axes), axes),
                  axes};
    };
    pair = {on_union(pair[0], pair[1]), on_union(pair[1], pair[0])};
  }
  return lowerer.fusion().combine(std::move(pair), axes, [function](std::vector<Formula> in) {
    return call(function, std::move(in));
  });
}

// With one pattern in one format, the arrays of values are dense vectors that line up.
Formula map_on_common_pattern(Lowerer& lowerer, std::vector<Term> inputs, const Loops& axes,
                              const Fusion::Join& join) {
  StepBuilder& steps = lowerer.steps();
  Formula common;
  for (Term& input : inputs) {
    if (input.formula.sparse) {
      input.formula = steps.cleaned(steps.stored(std::move(input.formula), axes));
      common = common.sparse ? steps.stored(lowerer.fusion().mask({common, axes}, input), axes)
                             : input.formula;
    }
  }
  const int outer = steps.outer_loop(common);
  const int rows = axes.size() == 2 && !lowerer.shapes().is_hypersparse(outer) ? outer : -1;
  // A window of values takes its length from them, when it is made.
  const int entry = lowerer.shapes().new_loop(1);
  Formula aligned;
  std::vector<Formula> values;
  for (Term& input : inputs) {
    const TensorType type = steps.format_for(input.formula.type, axes, rows);
    aligned =
        steps.materialize_as(lowerer.fusion().mask({common, axes}, std::move(input)), axes, type);
    values.push_back(steps.values_of(aligned, entry));
  }
  Formula mapped = join(std::move(values));
  Formula result = steps.allocated_like(aligned, mapped.type);
  steps.write(steps.values_of(result, entry), std::move(mapped));
  return result;
}

} // namespace spardial::detail
