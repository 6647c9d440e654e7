#include "reference.hpp"

#include "structure_generator.hpp"
#include "structure_reference.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>

namespace random_test {
namespace {

using Numbers = std::vector<Number>;
using Tensors = std::vector<Values>;
using Term = std::function<Number(const Numbers&)>;
using Combine = std::function<Number(const Number&, const Number&)>;
using IndexExtents = std::map<char, std::int64_t>;

Number first(const Numbers& numbers) { return numbers[0]; }

Combine combine_by(Function function, ElementType type) {
  return [=](const Number& a, const Number& b) {
    return function == Function::add ? accumulate(type, a, b) : compute(function, type, a, b);
  };
}

Term product_in(ElementType type) {
  return [=](const Numbers& factors) {
    Number product = convert(factors[0], computed_type(type));
    for (std::size_t k = 1; k < factors.size(); ++k) {
      product = compute(Function::multiply, type, product, factors[k]);
    }
    return product;
  };
}

Number evaluate_formula(const Expression& formula, const Numbers& inputs) {
  if (formula.operation != Operation::function) {
    return formula.leaf == Leaf::number ? formula.number : inputs[formula.index];
  }
  Numbers values;
  for (const Expression& child : formula.children) {
    values.push_back(evaluate_formula(child, inputs));
  }
  if (formula.function == Function::select) {
    return convert(values[is_zero(values[0]) ? 2 : 1], computed_type(formula.element));
  }
  const ElementType type =
      operand_type(formula.function, formula.children[0].element, formula.children.back().element);
  return compute(formula.function, type, values[0], values.size() > 1 ? values[1] : Number{});
}

// An index that stands for two extents runs over the shorter, as a diagonal does.
IndexExtents extents_of(const Subscripts& subscripts, const Tensors& tensors) {
  IndexExtents extents;
  for (std::size_t operand = 0; operand < tensors.size(); ++operand) {
    for (std::size_t k = 0; k < tensors[operand].extents.size(); ++k) {
      const std::int64_t extent = tensors[operand].extents[k];
      std::int64_t& known =
          extents.try_emplace(subscripts.inputs[operand][k], extent).first->second;
      known = std::min(known, extent);
    }
  }
  return extents;
}

// There is a term wherever all tensors store an entry. A position that gets none is absent.
Values contract(const Subscripts& subscripts, const Tensors& tensors, const IndexExtents& extents,
                const Term& term, const Combine& combine) {
  std::string indices;
  Point loops;
  for (const auto& [index, extent] : extents) {
    indices += index;
    loops.push_back(extent);
  }
  Point selected;
  const auto select = [&](const std::string& wanted, const Point& point) -> const Point& {
    selected.clear();
    for (const char index : wanted) {
      selected.push_back(point[indices.find(index)]);
    }
    return selected;
  };
  Values result(select(subscripts.output, loops), true);
  Numbers factors(tensors.size());
  for_each_point(loops, [&](const Point& point) {
    for (std::size_t operand = 0; operand < tensors.size(); ++operand) {
      const Cell& factor = tensors[operand][select(subscripts.inputs[operand], point)];
      if (!factor) {
        return;
      }
      factors[operand] = *factor;
    }
    Cell& total = result[select(subscripts.output, point)];
    total = total ? combine(*total, term(factors)) : term(factors);
  });
  return result;
}

Values contract(const Subscripts& subscripts, const Tensors& tensors, const Term& term,
                const Combine& combine = {}) {
  return contract(subscripts, tensors, extents_of(subscripts, tensors), term, combine);
}

Values of_kind(bool sparse, Values values, const Number& fill = {}) {
  return sparse ? std::move(values) : made_dense(std::move(values), fill);
}

bool all_sparse(const Tensors& tensors) { return std::ranges::all_of(tensors, &Values::sparse); }
bool any_sparse(const Tensors& tensors) { return std::ranges::any_of(tensors, &Values::sparse); }

// A vector beside a matrix lines up with its rows.
Subscripts aligned(const Tensors& tensors) {
  Subscripts subscripts;
  for (const Values& tensor : tensors) {
    const std::string indices = std::string("ghij").substr(4 - tensor.extents.size());
    subscripts.inputs.push_back(indices);
    subscripts.output = indices.size() > subscripts.output.size() ? indices : subscripts.output;
  }
  return subscripts;
}

Values element_wise(const Tensors& tensors, const Term& term) {
  return of_kind(any_sparse(tensors), contract(aligned(tensors), tensors, term));
}

Values total(const Tensors& tensors, const Term& term, const Combine& combine) {
  return made_dense(contract({aligned(tensors).inputs, ""}, tensors, term, combine));
}

Values kept_where(Values values, const std::function<bool(const Point&)>& keeps) {
  for_each_point(values.extents, [&](const Point& point) {
    if (!keeps(point)) {
      values[point] = values.sparse ? Cell() : Number{};
    }
  });
  return values;
}

Values product(const Tensors& factors, const Term& term, const Combine& combine,
               const Number& identity = {}) {
  const std::string row = factors[0].extents.size() == 2 ? "i" : "";
  const std::string column = factors[1].extents.size() == 2 ? "j" : "";
  const Subscripts subscripts{{row + "k", "k" + column}, row + column};
  return of_kind(all_sparse(factors), contract(subscripts, factors, term, combine), identity);
}

Values sum(Function function, ElementType type, const Tensors& terms) {
  Values result = element_wise({made_dense(terms[0]), made_dense(terms[1])}, [&](const Numbers& x) {
    return compute(function, type, x[0], x[1]);
  });
  result.sparse = all_sparse(terms);
  return kept_where(result, [&](const Point& point) {
    return !result.sparse || terms[0][point] || terms[1][point];
  });
}

bool all_finite(const Values& values) {
  return std::ranges::all_of(values.cells,
                             [](const Cell& cell) { return !cell || is_finite(*cell); });
}

Values einsum(const Subscripts& subscripts, ElementType type, const Tensors& tensors,
              bool wants_sparse) {
  // The order of contraction is free, and an intermediate may be dense.
  const auto sums_alone = [&](std::size_t operand) {
    const std::string elsewhere = subscripts.output + subscripts.inputs[1 - operand];
    return subscripts.inputs[operand].find_first_not_of(elsewhere) != std::string::npos;
  };
  const bool has_intermediate =
      tensors.size() > 2 || (tensors.size() == 2 && (sums_alone(0) || sums_alone(1)));
  if (has_intermediate && !std::ranges::all_of(tensors, all_finite)) {
    throw Undecided();
  }
  Values result =
      made_dense(contract(subscripts, tensors, product_in(type), combine_by(Function::add, type)));

  Subscripts of_sparse{{}, subscripts.output};
  Tensors sparse;
  std::string sparse_indices;
  for (std::size_t operand = 0; operand < tensors.size(); ++operand) {
    if (tensors[operand].sparse) {
      sparse.push_back(tensors[operand]);
      of_sparse.inputs.push_back(subscripts.inputs[operand]);
      sparse_indices += subscripts.inputs[operand];
    }
  }
  const std::size_t rank = subscripts.output.size();
  const bool follows_operands =
      subscripts.output.find_first_not_of(sparse_indices) == std::string::npos &&
      (rank >= 2 || all_sparse(tensors));
  result.sparse = !sparse.empty() && rank >= 1 && (wants_sparse || follows_operands);
  if (!result.sparse) {
    return result;
  }
  IndexExtents extents = extents_of(subscripts, tensors);
  std::erase_if(extents, [&](const auto& index) {
    return (sparse_indices + subscripts.output).find(index.first) == std::string::npos;
  });
  const Values pattern = contract(of_sparse, sparse, extents, first,
                                  [](const Number& a, const Number& /*b*/) { return a; });
  return kept_where(result, [&](const Point& point) { return pattern[point].has_value(); });
}

Values row_softmax(ElementType type, const Values& scores) {
  const Subscripts over_row{{"ij"}, "i"};
  const Subscripts with_row{{"ij", "i"}, "ij"};
  const Values highest =
      contract(over_row, {scores}, product_in(type), combine_by(Function::max, type));
  const Values powers = contract(with_row, {scores, highest}, [&](const Numbers& x) {
    return compute(Function::exp, type, compute(Function::subtract, type, x[0], x[1]));
  });
  const Values sums = contract(over_row, {powers}, first, combine_by(Function::add, type));
  return of_kind(scores.sparse, contract(with_row, {powers, sums}, [&](const Numbers& x) {
                   return compute(Function::divide, type, x[0], x[1]);
                 }));
}

// In the reference's own precision, where no square overflows or vanishes.
Values norm(ElementType type, const Values& tensor) {
  Number squares;
  for_each_entry(tensor, [&](const Point& /*point*/, const Number& x) {
    squares.value += std::norm(x.value);
    squares.error += x.error * x.error;
    squares.magnitude += x.magnitude * x.magnitude;
  });
  const Real root = std::sqrt(squares.value.real());
  Values result({}, false);
  result.cells[0] =
      std::isfinite(root)
          ? after_roundings({root, std::sqrt(squares.error), std::sqrt(squares.magnitude)},
                            computed_type(type), 8)
          : exactly(root);
  return result;
}

Values pruned(ElementType type, const Values& tensor, const Number& tolerance) {
  return kept_where(tensor, [&](const Point& point) {
    const Number size =
        compute(Function::abs, floating_type(type), tensor[point].value_or(Number{}));
    return is_zero(compute(Function::less_equal, ElementType::f64, size, tolerance));
  });
}

Values divided(ElementType type, const Values& tensor, const Number& divisor) {
  return element_wise({tensor}, [&](const Numbers& x) {
    // This 0 is the user's, so its sign is known.
    return is_zero(divisor) && !is_integer(type)
               ? compute(Function::multiply, type, x[0], exactly(infinity))
               : compute(Function::divide, type, x[0], divisor);
  });
}

bool has_structure(const Expression& node) {
  return is_structure(node.operation) || std::ranges::any_of(node.children, has_structure);
}

// The reference keeps a column as a vector, until it meets the matrix that it joins.
void repeat_columns(const Expression& node, Tensors& tensors) {
  for (std::size_t input = 0; input < tensors.size(); ++input) {
    if (node.children[input].operation == Operation::column) {
      const Values& matrix = tensors[input == 0 ? 1 : 0];
      tensors[input] =
          made_dense(contract({{"i", "ij"}, "ij"}, {tensors[input], made_dense(matrix)}, first));
    }
  }
}

class Interpreter {
public:
  explicit Interpreter(const Round& round) : round_(round) {}

  Values evaluate(const Expression& node, bool wants_sparse = false) {
    const int non_finite_before = non_finite_values_;
    Tensors tensors;
    for (const Expression& child : node.children) {
      if (child.leaf == Leaf::tensor ||
          (child.leaf == Leaf::none && child.operation < Operation::all)) {
        tensors.push_back(evaluate(child));
      }
    }
    repeat_columns(node, tensors);
    // A chain of products may be multiplied out in any order, and a structure part by part.
    const bool has_any_order =
        node.operation == Operation::product &&
        (node.children[0].operation == Operation::product || has_structure(node));
    if (has_any_order && non_finite_values_ > non_finite_before) {
      throw Undecided();
    }
    Values values = apply(node, tensors, wants_sparse);
    if (has_any_order && std::ranges::any_of(tensors, is_rounded)) {
      // Terms that cancel exactly in this order need not in another.
      for (Cell& cell : values.cells) {
        cell = cell ? Cell(after_roundings(*cell, computed_type(node.element), 2)) : cell;
      }
    }
    non_finite_values_ += all_finite(values) ? 0 : 1;
    is_plain_ = is_plain_ && std::ranges::all_of(values.cells, [](const Cell& cell) {
                  return !cell || (is_finite(*cell) && cell->error == 0);
                });
    return values;
  }

  [[nodiscard]] bool is_plain() const { return is_plain_; }

private:
  static bool is_rounded(const Values& tensor) {
    return std::ranges::any_of(tensor.cells,
                               [](const Cell& cell) { return cell && cell->error > 0; });
  }

  [[nodiscard]] Values scaled(const Expression& node, const Values& tensor) const {
    const Expression& operand = node.children[0];
    const Number& factor = node.children[1].number;
    // As in BLAS, 0 times the old destination does not read it.
    const bool is_unread = round_.alias != Alias::none && operand.leaf == Leaf::tensor &&
                           round_.originals[operand.index] == round_.partner && !tensor.sparse &&
                           is_zero(factor);
    // An overlapping operand may or may not happen to be exactly the destination.
    if (is_unread && round_.alias == Alias::overlap && !all_finite(tensor)) {
      throw Undecided();
    }
    return element_wise({tensor}, [&](const Numbers& x) {
      return is_unread ? Number{} : compute(Function::multiply, node.element, x[0], factor);
    });
  }

  [[nodiscard]] Values apply(const Expression& node, const Tensors& tensors,
                             bool wants_sparse) const {
    if (node.leaf == Leaf::tensor) {
      return round_.operands[node.index].values;
    }
    if (is_structure(node.operation)) {
      return compute_structure(node, tensors);
    }
    const ElementType type = node.element;
    const Values& input = tensors[0];
    const Number& number = node.children.back().number;
    const Term multiply = product_in(type);
    // For a reduction, its function; for every other node, addition.
    const Combine combine = combine_by(node.function, type);
    switch (node.operation) {
    case Operation::product:
      return product(tensors, multiply, combine);
    case Operation::semiring_product:
      return product(
          tensors, [&](const Numbers& x) { return evaluate_formula(node.children[3], x); },
          [&](const Number& a, const Number& b) {
            return evaluate_formula(node.children[2], {a, b});
          },
          number);
    case Operation::transpose:
      return of_kind(input.sparse, contract({{"ij"}, "ji"}, tensors, first));
    case Operation::add:
      return sum(Function::add, type, tensors);
    case Operation::subtract:
      return sum(Function::subtract, type, tensors);
    case Operation::maximum:
      return sum(Function::max, type, tensors);
    case Operation::minimum:
      return sum(Function::min, type, tensors);
    case Operation::negate:
      return element_wise(tensors,
                          [&](const Numbers& x) { return compute(Function::negate, type, x[0]); });
    case Operation::scale:
      return scaled(node, input);
    case Operation::divide:
      return divided(type, input, number);
    case Operation::hadamard:
    case Operation::scale_cols:
      return element_wise(tensors, multiply);
    case Operation::scale_rows:
      return of_kind(input.sparse, contract({{"ij", "i"}, "ij"}, tensors, multiply));
    case Operation::mask:
      return element_wise(tensors, [](const Numbers& x) { return x[1]; });
    case Operation::mask_complement:
      return kept_where(tensors[1], [&](const Point& point) { return !input[point]; });
    case Operation::sddmm: {
      const Values dots =
          contract({{"ik", "jk"}, "ij"}, {tensors[1], tensors[2]}, multiply, combine);
      return element_wise({input, made_dense(dots)}, multiply);
    }
    case Operation::einsum:
      return einsum(node.children[0].subscripts, type, tensors, wants_sparse);
    case Operation::reduce_rows:
    case Operation::reduce_cols: {
      const Subscripts lines{{"ij"}, node.operation == Operation::reduce_rows ? "i" : "j"};
      return of_kind(wants_sparse && input.sparse, contract(lines, tensors, multiply, combine));
    }
    case Operation::reduce_all:
      return total(tensors, multiply, combine);
    case Operation::dot:
      return total(
          tensors,
          [&](const Numbers& x) { return multiply({compute(Function::conj, type, x[0]), x[1]}); },
          combine);
    case Operation::norm:
      return norm(type, input);
    case Operation::diagonal:
      return made_dense(contract({{"ii"}, "i"}, tensors, first));
    case Operation::upper_triangle:
      return kept_where(input,
                        [&](const Point& at) { return at[1] - at[0] >= number.value.real(); });
    case Operation::lower_triangle:
      return kept_where(input,
                        [&](const Point& at) { return at[1] - at[0] <= number.value.real(); });
    case Operation::prune:
      return pruned(type, input, number);
    case Operation::row_softmax:
      return row_softmax(type, input);
    case Operation::map:
      return element_wise(
          tensors, [&](const Numbers& x) { return evaluate_formula(node.children.back(), x); });
    default:
      throw std::logic_error("not an operation on tensors");
    }
  }

  const Round& round_;
  bool is_plain_ = true;
  int non_finite_values_ = 0;
};

} // namespace

Reference compute_reference(const Round& round, bool sparse_destination) {
  Interpreter interpreter(round);
  Values values = interpreter.evaluate(round.expression, sparse_destination);
  return {std::move(values), interpreter.is_plain()};
}

} // namespace random_test
