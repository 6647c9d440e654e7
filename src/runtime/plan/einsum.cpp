#include "runtime/plan/einsum.hpp"

#include "runtime/plan/contraction_order.hpp"
#include "runtime/storage/element_types.hpp"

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

Formula plan_einsum(std::vector<Term> factors, const Loops& axes, bool prefer_sparse, Fusion& fusion,
                    StepBuilder& steps, Facts& facts) {
  const bool sparse =
      !axes.empty() && (prefer_sparse || is_sparse_by_nature(factors, axes)) &&
      std::ranges::any_of(factors, [](const Term& factor) { return factor.formula.sparse; });
  ElementType type = ElementType::i32;
  std::map<int, double> extents;
  std::vector<Factor> estimates;
  for (const Term& factor : factors) {
    type = arithmetic_type(type, factor.formula.type);
    Factor estimate{factor.axes, factor.formula.sparse};
    // With two factors there is no order to choose, and so no reason to depend on sizes.
    const bool has_choice = factors.size() > 2;
    for (const int loop : factor.axes) {
      extents[loop] = has_choice ? facts.rough_extent(loop) : 1;
    }
    if (has_choice && estimate.sparse) {
      estimate.density = steps.density(*sparse_loads(factor.formula)[0]);
    }
    estimates.push_back(std::move(estimate));
  }

  const bool keep_sparse = sparse || factors.size() <= 2;
  while (const auto pairing = next_pairing(estimates, axes, extents, keep_sparse)) {
    const auto& [first, second, result] = *pairing;
    std::vector<Term> pair{std::move(factors[first])};
    if (second != first) {
      pair.push_back(std::move(factors[second]));
      factors.erase(factors.begin() + static_cast<std::ptrdiff_t>(second));
      estimates.erase(estimates.begin() + static_cast<std::ptrdiff_t>(second));
    }
    Formula part = fusion.sum_of_products(std::move(pair), result.loops, result.sparse, type);
    factors[first] = {steps.stored(std::move(part), result.loops), result.loops};
    estimates[first] = result;
    estimates[first].sparse = factors[first].formula.sparse;
  }
  Formula value = fusion.sum_of_products(std::move(factors), axes, sparse, type);
  if (value.sparse && !sparse) {
    // A product with nothing to sum is sparse as a formula, but this one counts as dense.
    value = fusion.combine({{std::move(value), axes}}, axes, [type](std::vector<Formula> in) {
      return unite(Function::add, std::move(in[0]), constant(0, type));
    });
  }
  return value;
}

} // namespace spardial::detail
