// From the user's operations to index notation.
#include "planner/index_notation/einsum.hpp"
#include "planner/index_notation/integer_rules.hpp"
#include "planner/index_notation/reductions.hpp"
#include "planner/index_notation/tropical.hpp"
#include "planner/lifetimes.hpp"
#include "planner/packed_operands.hpp"
#include "planner/panels.hpp"
#include "planner/plan.hpp"
#include "planner/push_masks.hpp"
#include "support/element_types.hpp"
#include "support/settings.hpp"

#include <spardial/error.hpp>

#include <algorithm>
#include <map>
#include <utility>

namespace spardial::detail {
namespace {

using Formulas = std::vector<Formula>;

Fusion::Join calling(Function function) {
  return [function](Formulas in) { return call(function, std::move(in)); };
}

Formula zero_unless(const Formula& condition, Formulas one) {
  const ElementType type = one[0].type;
  Formula kept = apply(select(condition, placeholder(0, type), constant(0, type)), std::move(one));
  kept.type = type;
  return kept;
}

IntegerRules::Types types_of(const std::vector<Term>& terms) {
  IntegerRules::Types types;
  for (const Term& term : terms) {
    types.push_back(term.formula.type);
  }
  return types;
}

bool is_plain_addition(const Syntax& formula) {
  return formula.node.operation == Operation::function && formula.node.function == Function::add &&
         std::ranges::all_of(formula.children, [](const Syntax& input) {
           return input.node.operation == Operation::placeholder;
         });
}

void require_sparse(const Formula& pattern) {
  if (!pattern.sparse) {
    throw StructureError("mask: the mask is dense, so it has no pattern; assign it to a sparse "
                         "tensor first");
  }
}

class Lowering {
public:
  Lowering(const Assignment& assignment, Arguments arguments, const PlanOptions& options)
      : shapes_(assignment, arguments, options.specialises_widths), steps_(assignment, shapes_),
        fusion_(steps_, shapes_), options_(options),
        integers_(assignment, assignment.wraps_integers || options.release < Release::current),
        stored_(assignment.types[0].element) {}

  Plan plan(const Syntax& expression, bool sparse_destination, bool destination_exists) {
    const Loops axes = new_loops(expression.rank());
    Formula value = lower(expression, axes,
                          sparse_destination ? Use::sparse_destination : Use::dense_destination);
    if (integers_.may_not_fit(value.type)) {
      value = steps_.checked(std::move(value), axes);
    }
    Plan made = steps_.finish(std::move(value), axes, destination_exists);
    made.is_unscaled_norm = is_unscaled_norm_;
    return made;
  }

private:
  Loops new_loops(int count) {
    Loops loops;
    std::generate_n(std::back_inserter(loops), count, [this] { return shapes_.new_loop(); });
    return loops;
  }

  // A number has no axes, and a vector beside a matrix has the last.
  Term term(const Syntax& value, const Loops& axes) {
    Loops own(axes.end() - value.rank(), axes.end());
    return {lower(value, own), own};
  }

  Formula body(const Syntax& formula, const std::vector<ElementType>& inputs) {
    if (formula.node.operation == Operation::placeholder) {
      return placeholder(formula.node.input, inputs[formula.node.input]);
    }
    if (formula.node.operation == Operation::operand) {
      return steps_.load(formula.argument, {});
    }
    Formulas operands;
    for (const Syntax& child : formula.children) {
      operands.push_back(body(child, inputs));
    }
    return call(integers_.function_for(formula.node.function), std::move(operands));
  }

  Fusion::Join applying(const Syntax& formula) {
    return [this, &formula](Formulas in) {
      std::vector<ElementType> types;
      std::ranges::transform(in, std::back_inserter(types), &Formula::type);
      return apply(body(formula, types), std::move(in));
    };
  }

  Formula elementwise(std::span<const Syntax> operands, const Loops& axes,
                      const Fusion::Join& join) {
    std::vector<Term> inputs;
    for (const Syntax& operand : operands) {
      inputs.push_back(term(operand, axes));
    }
    return fusion_.combine(std::move(inputs), axes, join);
  }

  Formula operand(const Syntax& value, const Loops& axes) {
    for (int dimension = 0; dimension < value.rank(); ++dimension) {
      shapes_.bind(axes[dimension], {value.argument, dimension});
    }
    return steps_.load(value.argument, axes);
  }

  Formula scale(const Syntax& value, const Loops& axes) {
    const Syntax& tensor = value.children[0];
    if (tensor.node.operation != Operation::operand ||
        shapes_.overlap(tensor.argument) != Overlap::same) {
      return elementwise(value.children, axes, calling(Function::multiply));
    }
    // As with BLAS's beta, a factor of 0 drops the destination's old contents, NaNs included.
    return elementwise(value.children, axes, [](Formulas in) {
      const Formula factor = in[1];
      Formula product = call(Function::multiply, std::move(in));
      const ElementType type = product.type;
      return select(is_zero(factor), constant(0, type), std::move(product));
    });
  }

  [[nodiscard]] ElementType product_type(const std::vector<Term>& factors, Use use) const {
    const IntegerRules::Types types = types_of(factors);
    if (open_semirings_ > 0) {
      // A semiring's identity has the type that its operands have by themselves.
      return IntegerRules::own_type(types);
    }
    return open_sums_ > 0 ? integers_.of_sum(types)
                          : integers_.of_product(types, use != Use::operand);
  }

  // The products inside a sum are as wide as it is.
  template <class Lower> auto inside_sum(const Lower& lower_terms) {
    ++open_sums_;
    auto terms = lower_terms();
    --open_sums_;
    return terms;
  }

  Formula product(const Syntax& value, const Loops& axes, Use use) {
    const std::vector<Syntax>& in = value.children;
    const int inner = shapes_.new_loop();
    const bool may_attend = options_.placement == Placement::device && settings().schedules &&
                            value.node.operation == Operation::product &&
                            in[0].node.operation == Operation::row_softmax && in[1].rank() == 2;
    const int semirings = value.node.operation == Operation::semiring_product ? 1 : 0;
    open_semirings_ += semirings;
    std::vector<Term> factors{
        term(may_attend ? in[0].children[0] : in[0], {axes.front(), inner}),
        term(in[1], in[1].rank() == 2 ? Loops{inner, axes.back()} : Loops{inner})};
    open_semirings_ -= semirings;
    if (may_attend) {
      if (std::optional<Formula> fused = attention(fusion_, factors[0], factors[1])) {
        return use == Use::dense_destination ? std::move(*fused)
                                             : steps_.densified(std::move(*fused), axes);
      }
      factors[0].formula = row_softmax(fusion_, factors[0]);
    }
    const bool sparse = factors[0].formula.sparse && factors[1].formula.sparse;
    if (value.node.operation == Operation::product) {
      const ElementType type = product_type(factors, use);
      return fusion_.sum_of_products(std::move(factors), axes, sparse, type);
    }
    return semiring_product(value, std::move(factors), axes, use);
  }

  Formula semiring_product(const Syntax& value, std::vector<Term> factors, const Loops& axes,
                           Use use) {
    const std::vector<Syntax>& in = value.children;
    const IntegerRules::Types types = types_of(factors);
    const bool sparse = factors[0].formula.sparse && factors[1].formula.sparse;
    Formula product = body(in[3], types);
    ElementType type = is_half(product.type) ? ElementType::f32 : product.type;
    Formula identity = steps_.load(in[4].argument, {});

    const bool is_sum =
        !integers_.wraps() && is_plain_addition(in[2]) && type != ElementType::boolean;
    const std::optional<Tropical> tropical = integers_.wraps() ? std::nullopt : Tropical::of(value);
    const ElementType wide = use == Use::operand ? type : product_type(factors, use);
    if (is_integer(type) && size_of(stored_) > size_of(type) && size_of(wide) > size_of(type)) {
      if (tropical) {
        product =
            tropical->wide_term(body(Tropical::is_endless(value), types), types[0], types[1], wide);
        identity = tropical->infinity(type = wide);
      } else if (is_sum) {
        type = is_integer(wide) ? wide : integers_.of_sum(types);
        product = apply(body(in[3], {type, type}), {convert(placeholder(0, types[0]), type),
                                                    convert(placeholder(1, types[1]), type)});
      }
    }
    const auto multiply = [&](Formulas pair) {
      return convert(apply(product, std::move(pair)), type);
    };
    Formula sums = fusion_.contract(
        std::move(factors), axes, sparse, multiply,
        is_sum ? std::nullopt : std::optional(Monoid{body(in[2], {type, type}), identity}));
    if (!tropical || use == Use::operand || !integers_.may_not_fit(type) ||
        size_of(stored_) >= size_of(type) || (is_unsigned(stored_) && !tropical->is_upwards())) {
      return sums;
    }
    return fusion_.combine({{std::move(sums), axes}}, axes, [&](Formulas one) {
      return apply(tropical->narrowing(type, stored_), std::move(one));
    });
  }

  Formula sddmm(const std::vector<Syntax>& in, const Loops& axes, Use use) {
    const int inner = shapes_.new_loop();
    std::vector<Term> factors{term(in[0], axes), term(in[1], {axes[0], inner}),
                              term(in[2], {axes[1], inner})};
    const ElementType type = product_type(factors, use);
    return fusion_.sum_of_products(std::move(factors), axes, true, type);
  }

  Formula diagonal(const Syntax& matrix, const Loops& axes, Use use) {
    const Loops sides = new_loops(2);
    Term value = term(matrix, sides);
    const bool by_rows =
        shapes_.is_at_most(shapes_.source_of(sides[0]), shapes_.source_of(sides[1]));
    const int shorter = sides[by_rows ? 0 : 1];
    if ((options_.placement == Placement::device || options_.release > Release::v0_2) &&
        value.formula.is(Kind::load) && steps_.outermost_dense_loop(value.formula) >= 0) {
      // Summing zeros beside each diagonal entry takes one pass, where a filter takes three.
      const Formula on_it = call(Function::equal, {loop_index(sides[0]), loop_index(sides[1])});
      value.formula = zero_unless(on_it, {steps_.cleaned(std::move(value.formula))});
    } else {
      value = on_diagonal(fusion_, std::move(value), shorter, sides[by_rows ? 1 : 0]);
    }
    const ElementType type = value.formula.type;
    Formula result = std::move(value.formula);
    // Otherwise a kernel that sums over the diagonal might take its length from the longer side.
    const auto is_square = [&] {
      return by_rows &&
             shapes_.is_at_most(shapes_.source_of(sides[1]), shapes_.source_of(sides[0]));
    };
    if (value.axes.size() > 1) {
      result = convert(fusion_.reduce({std::move(result), value.axes}, {shorter}, false), type);
    } else if (result.sparse || (use == Use::operand && !is_square())) {
      result = steps_.densified(std::move(result), {shorter});
    }
    shapes_.require_equal(axes[0], shorter);
    rename_loop(result, shorter, axes[0]);
    return result;
  }

  Formula einsum(const Syntax& value, const Loops& axes, Use use) {
    shapes_.rely_on_text(value.children[0].argument);
    std::map<char, int> loops;
    for (int dimension = 0; dimension < value.rank(); ++dimension) {
      loops[value.subscripts.output[dimension]] = axes[dimension];
    }
    std::vector<Term> factors;
    for (std::size_t position = 1; position <= value.tensors().size(); ++position) {
      Loops own;
      std::vector<std::pair<int, int>> repeats;
      for (const char label : value.subscripts.inputs[position - 1]) {
        const int loop = loops.contains(label) ? loops[label] : (loops[label] = shapes_.new_loop());
        own.push_back(contains(own, loop) ? shapes_.new_loop() : loop);
        if (own.back() != loop) {
          repeats.emplace_back(loop, own.back());
        }
      }
      Term factor = inside_sum([&] { return term(value.children[position], own); });
      for (const auto& [loop, repeat] : repeats) {
        shapes_.require_equal(loop, repeat);
        factor = on_diagonal(fusion_, std::move(factor), loop, repeat);
      }
      factors.push_back(std::move(factor));
    }
    if (value.has_formula()) {
      return fusion_.combine(std::move(factors), axes, applying(value.children.back()));
    }
    const ElementType as_product = product_type(factors, use);
    const ElementType type =
        is_integer(as_product) ? integers_.of_sum(types_of(factors)) : as_product;
    return plan_einsum(std::move(factors), axes, use, type, fusion_, steps_, shapes_);
  }

  Formula reduce(const Syntax& value, const Loops& loops, const Loops& axes, bool sparse) {
    const auto lower_input = [&] { return term(value.children[0], loops); };
    if (value.node.function != Function::add) {
      return extremum(fusion_, lower_input(), axes, value.node.function, sparse);
    }
    Term input = inside_sum(lower_input);
    const ElementType type = integers_.of_sum({input.formula.type});
    return fusion_.total(std::move(input), axes, sparse, type);
  }

  Formula norm_of(const Syntax& tensor, Use use) {
    Term input = inside_sum([&] { return term(tensor, new_loops(tensor.rank())); });
    if (real_type(input.formula.type) != ElementType::f64 || options_.release < Release::current) {
      return norm(fusion_, std::move(input));
    }
    is_unscaled_norm_ = use != Use::operand && stored_ == ElementType::f64 && !options_.scales_norm;
    return is_unscaled_norm_ ? norm(fusion_, std::move(input))
                             : scaled_norm(fusion_, std::move(input));
  }

  Formula dot(const std::vector<Syntax>& in) {
    const Loops loops = new_loops(in[0].rank());
    const auto multiply = [this](Formulas pair) {
      const IntegerRules::Types types{pair[0].type, pair[1].type};
      if (is_complex(pair[0].type)) {
        pair[0] = call(Function::conj, {pair[0]});
      } else if (integers_.of_sum(types) != IntegerRules::own_type(types)) {
        pair[0] = convert(std::move(pair[0]), integers_.of_sum(types));
      }
      return call(Function::multiply, std::move(pair));
    };
    Formula products = inside_sum([&] { return elementwise(in, loops, multiply); });
    return fusion_.reduce({std::move(products), loops}, {}, false);
  }

  Formula triangle(const Syntax& value, const Loops& axes) {
    Formulas sides{steps_.load(value.children[1].argument, {}),
                   call(Function::subtract, {loop_index(axes[1]), loop_index(axes[0])})};
    if (value.node.operation == Operation::lower_triangle) {
      std::swap(sides[0], sides[1]);
    }
    const Formula inside = call(Function::less_equal, std::move(sides));
    Term matrix = term(value.children[0], axes);
    if (matrix.formula.sparse) {
      return filter(fusion_.pointwise(std::move(matrix)), inside);
    }
    return fusion_.combine({std::move(matrix)}, axes,
                           [&](Formulas one) { return zero_unless(inside, std::move(one)); });
  }

  Formula prune(const std::vector<Syntax>& in, const Loops& axes) {
    Formula value = fusion_.pointwise(term(in[0], axes));
    const Formula magnitude =
        call(Function::abs, {convert(placeholder(0, value.type), floating_type(value.type))});
    Formula keeps =
        is_zero(call(Function::less_equal, {magnitude, steps_.load(in[1].argument, {})}));
    return filter(std::move(value), std::move(keeps));
  }

  Formula lower(const Syntax& value, const Loops& axes, Use use = Use::operand) {
    const bool prefer_sparse = use == Use::sparse_destination;
    const std::vector<Syntax>& in = value.children;
    switch (const Operation operation = value.node.operation) {
    case Operation::operand:
      return operand(value, axes);
    case Operation::transpose:
      return lower(in[0], {axes[1], axes[0]});
    case Operation::add:
    case Operation::subtract:
      return fusion_.sum(operation == Operation::add ? Function::add : Function::subtract,
                         {term(in[0], axes), term(in[1], axes)}, axes);
    case Operation::negate:
      return elementwise(in, axes, calling(Function::negate));
    case Operation::scale:
      return scale(value, axes);
    case Operation::divide:
      return elementwise(in, axes, calling(Function::divide));
    case Operation::hadamard:
    case Operation::scale_cols:
      return elementwise(in, axes, calling(Function::multiply));
    case Operation::scale_rows:
      return fusion_.combine({term(in[0], axes), term(in[1], {axes[0]})}, axes,
                             calling(Function::multiply));
    case Operation::map:
      return elementwise(std::span(in).first(in.size() - 1), axes, applying(in.back()));
    case Operation::mask:
    case Operation::mask_complement: {
      Term pattern = term(in[0], axes);
      require_sparse(pattern.formula);
      return operation == Operation::mask ? fusion_.mask(std::move(pattern), term(in[1], axes))
                                          : fusion_.mask_out(std::move(pattern), term(in[1], axes));
    }
    case Operation::product:
    case Operation::semiring_product:
      return product(value, axes, use);
    case Operation::sddmm:
      return sddmm(in, axes, use);
    case Operation::einsum:
      return einsum(value, axes, use);
    case Operation::reduce_rows:
      return reduce(value, {axes[0], shapes_.new_loop()}, axes, prefer_sparse);
    case Operation::reduce_cols:
      return reduce(value, {shapes_.new_loop(), axes[0]}, axes, prefer_sparse);
    case Operation::reduce_all:
      return reduce(value, new_loops(in[0].rank()), axes, false);
    case Operation::dot:
      return dot(in);
    case Operation::norm:
      return norm_of(in[0], use);
    case Operation::diagonal:
      return diagonal(in[0], axes, use);
    case Operation::upper_triangle:
    case Operation::lower_triangle:
      return triangle(value, axes);
    case Operation::prune:
      return prune(in, axes);
    case Operation::row_softmax:
      return row_softmax(fusion_, term(in[0], axes));
    case Operation::placeholder:
    case Operation::function:
      break;
    }
    throw InternalError("planner: a scalar formula stands where a tensor should");
  }

  ShapeEnvironment shapes_;
  StepBuilder steps_;
  Fusion fusion_;
  PlanOptions options_;
  IntegerRules integers_;
  /// The destination's type.
  ElementType stored_;
  bool is_unscaled_norm_ = false;
  /// How many of each lie around what is being lowered.
  int open_sums_ = 0;
  int open_semirings_ = 0;
};

} // namespace

Plan make_plan(const Assignment& assignment, const Syntax& expression, Arguments arguments,
               const PlanOptions& options) {
  Plan plan = Lowering(assignment, arguments, options)
                  .plan(push_masks(expression, assignment.types), assignment.types[0].is_sparse(),
                        arguments[0] != nullptr);
  use_packed_operands(plan);
  find_last_uses(plan);
  find_parts_of_result(plan);
  join_panels(plan);
  return plan;
}

} // namespace spardial::detail
