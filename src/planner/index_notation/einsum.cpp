#include "planner/index_notation/einsum.hpp"

#include "planner/index_notation/contraction_order.hpp"

#include <algorithm>
#include <utility>

namespace spardial::detail {
namespace {

// As for `*`: sparse times sparse is sparse, and a matrix times a dense vector is dense.
bool is_sparse_by_nature(const std::vector<Term>& factors, const Loops& axes) {
  const auto is_sparse = [](const Term& factor) { return factor.formula.sparse; };
  const auto spanned = [&](int loop) {
    return std::ranges::any_of(factors, [&](const Term& factor) {
      return factor.formula.sparse && contains(factor.axes, loop);
    });
  };
  return std::ranges::all_of(axes, spanned) &&
         (axes.size() > 1 || std::ranges::all_of(factors, is_sparse));
}

} // namespace

Formula plan_einsum(std::vector<Term> factors, const Loops& axes, Use use, ElementType type,
                    Fusion& fusion, StepBuilder& steps, ShapeEnvironment& shapes) {
  const bool sparse =
      !axes.empty() && (use == Use::sparse_destination || is_sparse_by_nature(factors, axes)) &&
      std::ranges::any_of(factors, [](const Term& factor) { return factor.formula.sparse; });
  // With two factors there is no order to choose, and so no reason to depend on sizes.
  const bool has_choice = factors.size() > 2;
  std::map<int, double> extents;
  std::vector<Factor> estimates;
  for (const Term& factor : factors) {
    Factor estimate{factor.axes, factor.formula.sparse};
    for (const int loop : factor.axes) {
      extents[loop] = has_choice ? shapes.rough_extent(loop) : 1;
    }
    if (has_choice && estimate.sparse) {
      estimate.density = steps.density(*sparse_loads(factor.formula)[0]);
    }
    estimates.push_back(std::move(estimate));
  }

  while (const auto pairing = next_pairing(estimates, axes, extents, sparse)) {
    const auto& [first, second, result] = *pairing;
    // Without sizes there is no telling how full a sum is.
    const bool stays_sparse = result.sparse || (!has_choice && !result.loops.empty());
    std::vector<Term> pair{std::move(factors[first])};
    if (second != first) {
      pair.push_back(std::move(factors[second]));
      factors.erase(factors.begin() + static_cast<std::ptrdiff_t>(second));
      estimates.erase(estimates.begin() + static_cast<std::ptrdiff_t>(second));
    }
    Formula part = fusion.sum_of_products(std::move(pair), result.loops, stays_sparse, type);
    // A sparse factor over the same loops is as good as a mask on the pair.
    for (std::size_t other = 0; other < factors.size() && part.is(Kind::reduce) && part.sparse;
         ++other) {
      const Term& factor = factors[other];
      if (other != first && factor.formula.is(Kind::load) && factor.formula.sparse &&
          covers(factor.axes, result.loops) && covers(result.loops, factor.axes)) {
        part = fusion.mask(factor, {std::move(part), result.loops});
        break;
      }
    }
    factors[first] = {steps.stored(std::move(part), result.loops), result.loops};
    estimates[first] = result;
    estimates[first].sparse = factors[first].formula.sparse;
  }
  Formula value = fusion.sum_of_products(std::move(factors), axes, sparse, type);
  // A product with nothing to sum is sparse as a formula, even where it counts as dense.
  return value.sparse && !sparse && use == Use::operand ? steps.densified(std::move(value), axes)
                                                        : value;
}

} // namespace spardial::detail
