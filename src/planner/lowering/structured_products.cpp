#include "planner/lowering/structured_products.hpp"

#include "planner/lowering/structures.hpp"
#include "support/element_types.hpp"

#include <utility>

namespace spardial::detail {
namespace {

bool is_scaling(Value value) {
  return value.is(Operation::negate) ||
         ((value.is(Operation::scale) || value.is(Operation::divide)) &&
          value.input(1).is(Operation::operand));
}

// Integers wrap in the type that they are computed in, which a product's may be wider than.
bool distributes(Value value) { return !is_integer(value.type().element); }

Value without_scalings(Value matrix) {
  return matrix.is(Operation::transpose) || (is_scaling(matrix) && distributes(matrix))
             ? without_scalings(matrix.input(0))
             : matrix;
}

bool is_diagonal(Value matrix) {
  return without_scalings(matrix).is(Operation::identity) || is_diagonal_of_vector(matrix);
}

bool is_structured(Value matrix) {
  if (matrix.rank() != 2) {
    return false;
  }
  const auto is_bool = [](Value input) { return input.type().element == ElementType::boolean; };
  const auto is_sparse_matrix = [](Value input) {
    return input.rank() == 2 && input.type().is_sparse;
  };
  switch (matrix.operation()) {
  case Operation::transpose:
    return is_structured(matrix.input(0));
  case Operation::kron:
    return distributes(matrix) || matrix.type().element >= ElementType::i64 ||
           std::ranges::any_of(matrix.inputs(), is_bool);
  case Operation::symmetric:
  case Operation::hermitian:
    return matrix.type().is_sparse;
  case Operation::add:
  case Operation::subtract:
  case Operation::product:
    return distributes(matrix) && std::ranges::all_of(matrix.inputs(), is_sparse_matrix) &&
           std::ranges::any_of(matrix.inputs(), is_structured);
  case Operation::hstack:
  case Operation::vstack:
  case Operation::block_diagonal:
    // An unsigned whole changes the negative values of its blocks.
    return !is_unsigned(matrix.type().element) ||
           std::ranges::all_of(matrix.inputs(),
                               [](Value block) { return is_unsigned(block.type().element); });
  default:
    return is_diagonal(matrix) || matrix.is(Operation::zeros) ||
           (is_scaling(matrix) && distributes(matrix) && is_structured(matrix.input(0)));
  }
}

// The side of the product on which such a matrix stands, or -1.
int structured_side(Value product) {
  for (const int side : {0, 1}) {
    const Value matrix = product.input(side);
    if (product.input(1 - side).type().is_sparse ? is_diagonal(matrix) : is_structured(matrix)) {
      return side;
    }
  }
  return -1;
}

bool keeps_parts_under_slice(Value matrix, int dimension) {
  if (!is_structured(matrix)) {
    return true;
  }
  if (matrix.is(Operation::product)) {
    return slices_without_forming(matrix, dimension);
  }
  if (matrix.is(Operation::add) || matrix.is(Operation::subtract)) {
    return keeps_parts_under_slice(matrix.input(0), dimension) &&
           keeps_parts_under_slice(matrix.input(1), dimension);
  }
  return matrix.is(Operation::transpose)
             ? keeps_parts_under_slice(matrix.input(0), 1 - dimension)
             : is_scaling(matrix) && keeps_parts_under_slice(matrix.input(0), dimension);
}

/// A matrix that is applied along one loop of a tensor.
struct Factor {
  Value matrix;
  /// The dimension of the matrix that is summed over.
  int summed;
  /// The loop of the tensor, and the one that takes its place.
  int in;
  int out;

  [[nodiscard]] Factor of(Value other) const { return {other, summed, in, out}; }
  [[nodiscard]] Loops axes() const { return summed == 1 ? Loops{out, in} : Loops{in, out}; }
};

class Distribution {
public:
  Distribution(Lowerer& lowerer, ElementType type)
      : lowerer_(lowerer), fusion_(lowerer.fusion()), steps_(lowerer.steps()),
        shapes_(lowerer.shapes()), type_(type) {}

  Term times(const Factor& factor, Term tensor, Use use = Use::operand) {
    const Loops axes = replaced(tensor.axes, factor.in, factor.out);
    return {by_kind(factor, std::move(tensor), axes, use), axes};
  }

private:
  Formula by_kind(Factor factor, Term tensor, const Loops& axes, Use use) {
    const Value matrix = factor.matrix;
    if (!is_structured(matrix)) {
      return formed(factor, std::move(tensor), axes);
    }
    switch (matrix.operation()) {
    case Operation::transpose:
      return by_kind({matrix.input(0), 1 - factor.summed, factor.in, factor.out}, std::move(tensor),
                     axes, use);
    case Operation::zeros:
      return constant(0, type_);
    case Operation::identity:
    case Operation::diagonal_matrix:
      return diagonal(factor, std::move(tensor), axes);
    case Operation::add:
    case Operation::subtract:
      store(tensor);
      return fusion_.sum(
          rules_of(matrix.operation()).function,
          {times(factor.of(matrix.input(0)), tensor), times(factor.of(matrix.input(1)), tensor)},
          axes);
    case Operation::product: {
      const int middle = shapes_.new_loop(extent_of(matrix.input(0), 1));
      Term inner =
          times({matrix.input(factor.summed), factor.summed, factor.in, middle}, std::move(tensor));
      return by_kind({matrix.input(1 - factor.summed), factor.summed, middle, factor.out},
                     std::move(inner), axes, use);
    }
    case Operation::kron:
      return std::ssize(axes) < max_rank ? kronecker(factor, std::move(tensor), axes, use)
                                         : formed(factor, std::move(tensor), axes);
    case Operation::symmetric:
    case Operation::hermitian:
      return mirrored(factor, std::move(tensor), axes);
    default:
      return is_stack(matrix) ? stack(factor, std::move(tensor), axes, use)
                              : scaled(factor, std::move(tensor), axes);
    }
  }

  void store(Term& tensor) {
    tensor.formula = steps_.in_memory(std::move(tensor.formula), tensor.axes);
  }

  Formula multiplied(Term matrix, Term tensor, const Loops& axes) {
    const bool sparse = matrix.formula.sparse && tensor.formula.sparse;
    return fusion_.sum_of_products({std::move(matrix), std::move(tensor)}, axes, sparse, type_);
  }

  Formula formed(const Factor& factor, Term tensor, const Loops& axes) {
    return multiplied(lower_part(lowerer_, factor.matrix, factor.axes()), std::move(tensor), axes);
  }

  Formula diagonal(const Factor& factor, Term tensor, const Loops& axes) {
    rename_loop(tensor.formula, factor.in, factor.out);
    tensor.axes = axes;
    if (factor.matrix.is(Operation::identity)) {
      return lowerer_.converted(std::move(tensor), type_);
    }
    return fusion_.combine({lowerer_.term(factor.matrix.input(0), {factor.out}), std::move(tensor)},
                           axes, [this](std::vector<Formula> in) {
                             return call(Function::multiply,
                                         {convert(std::move(in[0]), type_), std::move(in[1])});
                           });
  }

  Formula scaled(const Factor& factor, Term tensor, const Loops& axes) {
    const Value matrix = factor.matrix;
    // An infinite number would meet the 0 of an empty row.
    if (!matrix.is(Operation::negate) &&
        !shapes_.keeps_zero(matrix.input(1).node().parameter, matrix.is(Operation::divide))) {
      return formed(factor, std::move(tensor), axes);
    }
    std::vector terms{times(factor.of(matrix.input(0)), std::move(tensor))};
    if (!matrix.is(Operation::negate)) {
      terms.push_back(lowerer_.term(matrix.input(1), {}));
    }
    return fusion_.combine(std::move(terms), axes, [&](std::vector<Formula> in) {
      return call(rules_of(matrix.operation()).function, std::move(in));
    });
  }

  Formula stack(const Factor& factor, Term tensor, const Loops& axes, Use use) {
    const bool splits = joins_along(factor.matrix, factor.summed);
    const bool joins = joins_along(factor.matrix, 1 - factor.summed);
    store(tensor);
    std::vector<Term> parts;
    Extent first = 0;
    for (const Value block : factor.matrix.inputs()) {
      Factor own = factor.of(block);
      Term met = tensor;
      if (splits) {
        own.in = shapes_.new_loop(extent_of(block, factor.summed));
        met = {steps_.narrowed(tensor.formula, factor.in, own.in, first),
               replaced(tensor.axes, factor.in, own.in)};
        first = first + shapes_.source_of(own.in);
      }
      own.out = joins ? shapes_.new_loop(extent_of(block, 1 - factor.summed)) : own.out;
      parts.push_back(times(own, std::move(met)));
      if (!joins && parts.size() == 2) {
        parts = {{fusion_.sum(Function::add, parts, axes), axes}};
      }
    }
    return joins ? concatenate(lowerer_, std::move(parts), axes, factor.out, type_, use)
                 : std::move(parts[0].formula);
  }

  // With x as the rows of a matrix X, kron(A, B) x is A X transpose(B).
  Formula kronecker(const Factor& factor, Term tensor, const Loops& axes, Use use) {
    const auto side = [&](int input) {
      const Value own = factor.matrix.input(input);
      return Factor{own, factor.summed, shapes_.new_loop(extent_of(own, factor.summed)),
                    shapes_.new_loop(extent_of(own, 1 - factor.summed))};
    };
    const Factor a = side(0);
    const Factor b = side(1);
    store(tensor);
    const Formula blocks = split_loop(lowerer_, tensor.formula, factor.in, a.in, b.in);
    const auto size = [&](int outer, int inner) {
      return shapes_.source_of(outer) * shapes_.source_of(inner);
    };
    const bool b_first = shapes_.is_at_most(size(a.in, b.out), size(a.out, b.in));
    Term product = times(b_first ? a : b, times(b_first ? b : a, {blocks, blocks.loops}));
    Formula result = dense_target(lowerer_, type_, axes, use);
    steps_.write(split_loop(lowerer_, result, factor.out, a.out, b.out),
                 std::move(product.formula));
    return result;
  }

  // The schedules find a band without reading what lies outside it. One of the two is empty.
  Formula mirrored(const Factor& factor, Term tensor, const Loops& axes) {
    const Loops sides = factor.axes();
    const Formula triangle = lower_triangle_of(lowerer_, factor.matrix, sides);
    const Formula mirror = mirror_of(factor.matrix, triangle);
    store(tensor);
    const Formula one = steps_.measured(1);
    Term sum{multiplied({triangle, sides}, tensor, axes), axes};
    for (const int side : {0, 1}) {
      const Formula distance =
          call(Function::subtract, {loop_index(sides[side]), loop_index(sides[1 - side])});
      const Term band{filter(mirror, call(Function::less_equal, {one, distance})), sides};
      sum.formula = fusion_.sum(Function::add, {sum, {multiplied(band, tensor, axes), axes}}, axes);
    }
    return std::move(sum.formula);
  }

  Lowerer& lowerer_;
  Fusion& fusion_;
  StepBuilder& steps_;
  ShapeEnvironment& shapes_;
  ElementType type_;
};

} // namespace

bool is_structured_product(Value value) {
  return value.is(Operation::product) && structured_side(value) >= 0;
}

bool is_diagonal_of_vector(Value matrix) {
  const Value core = without_scalings(matrix);
  return core.is(Operation::diagonal_matrix) && !core.input(0).type().is_sparse;
}

bool slices_without_forming(Value product, int dimension) {
  const int side = product.input(0).rank() == 2 ? dimension : 1;
  // The slice of a diagonal factor is a shorter one, beside a slice of the other factor.
  return keeps_parts_under_slice(
      product.input(is_diagonal_of_vector(product.input(side)) ? 1 - side : side), side);
}

Formula lower_structured_product(Lowerer& lowerer, Value product, const Loops& axes, Use use) {
  const int side = structured_side(product);
  const Value matrix = product.input(side);
  lowerer.bind(axes, product);
  const Factor factor{matrix, 1 - side, lowerer.shapes().new_loop(extent_of(matrix, 1 - side)),
                      side == 0 ? axes.front() : axes.back()};
  Term tensor = lowerer.term(product.input(1 - side), replaced(axes, factor.out, factor.in));
  const ElementType type = lowerer.product_type({matrix.type().element, tensor.formula.type}, use);
  return Distribution(lowerer, type).times(factor, std::move(tensor), use).formula;
}

} // namespace spardial::detail
