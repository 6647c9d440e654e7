// Lifts reductions: to a product, a dot, an einsum or a semiring product where the term is one, so
// that the planner may reorder it, and otherwise to a reduce of the terms.
#include "ir/lift/lifter.hpp"
#include "support/element_types.hpp"

#include <spardial/error.hpp>

#include <numeric>

namespace spardial::detail {

// A product of a tensor with a part of its own loops stays one factor, unless it is the whole term.
// A sign or a number around a contraction goes to its last factor.
void Lifter::split_product(const Formula& term, ElementType type, bool is_whole,
                           Formulas& factors) const {
  const auto is_product = [type](const Formula& part) {
    return part.is(Function::multiply) && part.type == type;
  };
  const auto contracts = [&](const Formula& part) {
    return is_product(part) && free_loops(part.operands[0]) != free_loops(part.operands[1]);
  };
  if (term.is(Function::negate) && contracts(term.operands[0]) &&
      term.operands[0].operands[1].type == type) {
    split_product(term.operands[0], type, is_whole, factors);
    factors.back() = call(Function::negate, {factors.back()});
    return;
  }
  if (!is_product(term)) {
    factors.push_back(term);
    return;
  }
  for (const int side : {0, 1}) {
    const Formula& number = term.operands[side];
    if ((number.is_number() || number.is(Kind::constant)) && number.type == type &&
        contracts(term.operands[1 - side])) {
      split_product(term.operands[1 - side], type, is_whole, factors);
      factors.back() = call(Function::multiply, {factors.back(), number});
      return;
    }
  }
  const Loops left = free_loops(term.operands[0]);
  const Loops right = free_loops(term.operands[1]);
  if (left.empty() || right.empty() ||
      (!is_whole && (covers(left, right) || covers(right, left)))) {
    factors.push_back(term);
    return;
  }
  split_product(term.operands[0], type, false, factors);
  split_product(term.operands[1], type, false, factors);
}

// The first factor loses a conversion that the planner would add again.
Lifter::Formulas Lifter::factors_of(const Formula& sum) const {
  Formulas factors;
  split_product(sum.operands[0], sum.type, true, factors);
  if (factors[0].is_conversion() && factors[0].type == sum.type) {
    std::vector<ElementType> types;
    std::ranges::transform(factors, std::back_inserter(types), &Formula::type);
    types[0] = factors[0].operands[0].type;
    const ElementType own =
        std::accumulate(types.begin(), types.end(), ElementType::i32, arithmetic_type);
    const bool widens = is_integer(own) && !graph_.graph().wraps_integers;
    if (own == sum.type || (widens && sum_type(types) == sum.type)) {
      factors[0] = Formula(factors[0].operands[0]);
    }
  }
  return factors;
}

std::optional<Lifted> Lifter::matrix_product(const Formula& reduction, const Formula& left,
                                             const Formula& right) {
  if (reduction.loops.size() != 1) {
    return std::nullopt;
  }
  const int inner = reduction.loops[0];
  Loops rows = free_loops(left);
  Loops columns = free_loops(right);
  const bool both_sparse = left.sparse && right.sparse;
  // A sparse sum can be made dense afterwards, since its identity is 0.
  if (std::erase(rows, inner) + std::erase(columns, inner) != 2 || rows.size() > 1 ||
      columns.size() > 1 || rows == columns ||
      (reduction.sparse != both_sparse && (reduction.sparse || !reduction.is_sum()))) {
    return std::nullopt;
  }
  Loops axes = rows;
  add_missing(axes, columns);
  rows.push_back(inner);
  columns.insert(columns.begin(), inner);
  std::vector<int> inputs{at(left, rows), at(right, columns)};
  if (!reduction.is_sum()) {
    inputs.push_back(scalar(reduction.operands[1], {{}, 2}));
    inputs.push_back(scalar_body(reduction.operands[0], {}));
    inputs.push_back(tensors_[reduction.operands[2].id]);
  }
  return Lifted{
      graph_.add({reduction.is_sum() ? Operation::product : Operation::semiring_product}, inputs),
      axes, reduction.type};
}

std::optional<Lifted> Lifter::sum_of_elements(const Formula& sum, const Formula& term) {
  const Loops kept = free_loops(sum);
  if (sum.sparse || (!kept.empty() && free_loops(term).size() != 2)) {
    return std::nullopt;
  }
  const Lifted input = lift(term);
  Operation operation = Operation::reduce_all;
  if (!kept.empty()) {
    operation = kept[0] == input.axes[0] ? Operation::reduce_rows : Operation::reduce_cols;
  }
  return Lifted{graph_.add({operation}, {input.node}), kept, sum.type};
}

std::optional<Lifted> Lifter::sum_of_products(const Formula& sum) {
  if (sum.operands[0].type != sum.type || !covers(free_loops(sum.operands[0]), sum.loops)) {
    return std::nullopt;
  }
  const Formulas factors = factors_of(sum);
  const Loops kept = free_loops(sum);
  if (spelling_ == SumSpelling::specific && factors.size() == 1) {
    return sum_of_elements(sum, factors[0]);
  }
  if (spelling_ == SumSpelling::specific && factors.size() == 2) {
    const Loops loops = free_loops(factors[0]);
    const bool conjugates = factors[0].is(Function::conj) && is_complex(factors[0].type);
    if (kept.empty() && loops == free_loops(factors[1]) &&
        conjugates == is_complex(factors[0].type)) {
      const int left = at(conjugates ? factors[0].operands[0] : factors[0], loops);
      return Lifted{graph_.add({Operation::dot}, {left, at(factors[1], loops)}), {}, sum.type};
    }
    if (std::optional<Lifted> product = matrix_product(sum, factors[0], factors[1])) {
      return product;
    }
  }
  // An einsum is dense unless its sparse operands have all the loops of its result, or it is stored
  // straight into a sparse tensor.
  Loops spanned;
  for (const Formula& factor : factors) {
    add_missing(spanned, factor.sparse ? free_loops(factor) : Loops{});
  }
  const bool stays_sparse =
      covers(spanned, kept) && (kept.size() > 1 || std::ranges::all_of(factors, &Formula::sparse));
  if (sum.sparse && !stays_sparse && spelling_ != SumSpelling::einsum) {
    return std::nullopt;
  }
  std::vector<Lifted> inputs;
  std::ranges::transform(factors, std::back_inserter(inputs),
                         [this](const Formula& factor) { return lift(factor); });
  return Lifted{einsum(inputs, kept), kept, sum.type};
}

Lifted Lifter::fold(const Formula& reduction) {
  const Loops kept = free_loops(reduction);
  Loops all = kept;
  add_missing(all, reduction.loops);
  std::vector<int> inputs{at(convert(reduction.operands[0], reduction.type), all)};
  if (!reduction.is_sum()) {
    inputs.push_back(scalar(reduction.operands[1], {{}, 2}));
    inputs.push_back(scalar(reduction.operands[2], {}));
  }
  const bool is_sparse = reduction.sparse && !kept.empty();
  return {graph_.add({.operation = is_sparse ? Operation::sparse_reduce : Operation::reduce,
                      .parameter = static_cast<int>(kept.size())},
                     inputs),
          kept, reduction.type};
}

Lifted Lifter::attention(const Formula& value) {
  Loops rows = free_loops(value.operands[1]);
  Loops columns = free_loops(value.operands[0]);
  const int inner = value.loops[0];
  if (std::erase(rows, inner) + std::erase(columns, inner) != 2 || rows.size() != 1 ||
      columns.size() != 1 || rows == columns) {
    throw StructureError("the scores and the values of attention must be matrices");
  }
  const int weights =
      graph_.add({Operation::row_softmax}, {at(value.operands[1], {rows[0], inner})});
  return {graph_.add({Operation::product}, {weights, at(value.operands[0], {inner, columns[0]})}),
          {rows[0], columns[0]},
          value.type};
}

Lifted Lifter::reduction(const Formula& value) {
  if (value.is_attention()) {
    return attention(value);
  }
  const Formula& term = value.operands[0];
  // The planner moves a mask on a sparse product into its terms.
  if (value.sparse && is_masking(term) && term.operands[1].sparse &&
      free_loops(term.operands[0]) == free_loops(value)) {
    Formula unmasked = value;
    unmasked.operands[0] = term.operands[1];
    return lift(masked(term.operands[0], std::move(unmasked)));
  }
  std::optional<Lifted> product;
  if (value.is_sum() && spelling_ != SumSpelling::reduce) {
    product = sum_of_products(value);
  } else if (!value.is_sum() && term.is(Kind::apply) && term.operands.size() == 3 &&
             term.type == value.type && find_node(term, Kind::index) == nullptr &&
             value.operands[2].is_number() &&
             graph_[tensors_[value.operands[2].id]].is(Operation::operand)) {
    product = matrix_product(value, term.operands[0], term.operands[1]);
  }
  const Lifted result = product ? *product : fold(value);
  // Short integers are summed as int.
  return value.is_sum() && arithmetic_type(value.type) != value.type ? converted(result, value.type)
                                                                     : result;
}

} // namespace spardial::detail
