#include "compiler/linalg/linalg_body.hpp"

#include <mlir/Dialect/SparseTensor/IR/SparseTensor.h>

#include <algorithm>
#include <stdexcept>

namespace spardial::compiler {
namespace {

namespace sparse = mlir::sparse_tensor;

// An empty arm leaves the region empty: no entry results there.
void fill_region(Emitter& e, mlir::Region& region, const Vals& like,
                 const std::function<Val(const Vals&)>& arm) {
  if (!arm) {
    return;
  }
  const mlir::OpBuilder::InsertionGuard guard(e.builder());
  mlir::Block* block = e.builder().createBlock(&region);
  Vals arguments;
  for (const Val& value : like) {
    arguments.emplace_back(e, block->addArgument(value.get().getType(), e.builder().getLoc()));
  }
  const Val result = arm(arguments);
  sparse::YieldOp::create(e.builder(), result.get());
}

// `leaves`, with given values for some nodes.
Leaves knowing(const Leaves& leaves, std::vector<const Formula*> nodes, Vals values) {
  return [&leaves, nodes = std::move(nodes), values = std::move(values)](const Formula& node) {
    const auto found = std::ranges::find(nodes, &node);
    return found == nodes.end() ? leaves(node) : values[found - nodes.begin()];
  };
}

bool is_extremum(const Formula& reduction) {
  const auto is = [&](Function function) {
    return reduction.operands[1] == call(function, {detail::placeholder(0, reduction.type),
                                                    detail::placeholder(1, reduction.type)});
  };
  return reduction.operands[1].type == reduction.type && (is(Function::min) || is(Function::max));
}

} // namespace

Val LinalgBody::unary(Val input, ElementType type, const Arm& present) {
  auto op = sparse::UnaryOp::create(e_.builder(), e_.type(type), input.get());
  fill_region(e_, op.getPresentRegion(), {input}, present);
  return {e_, op};
}

Val LinalgBody::binary(Val left, Val right, ElementType type, const Arm& both, const Arm& only_left,
                       const Arm& only_right) {
  auto op =
      sparse::BinaryOp::create(e_.builder(), e_.type(type), left.get(), right.get(), false, false);
  fill_region(e_, op.getOverlapRegion(), {left, right}, both);
  fill_region(e_, op.getLeftRegion(), {left}, only_left);
  fill_region(e_, op.getRightRegion(), {right}, only_right);
  return {e_, op};
}

bool LinalgBody::is_iterated(const Formula& formula) const {
  return iterated_(formula) ||
         std::ranges::any_of(formula.operands, [this](const Formula& f) { return is_iterated(f); });
}

// Integer operations are left out, as MLIR would fold some of them before the sparsifier looks.
bool LinalgBody::keeps_zeros(const Formula& formula) const {
  const auto suits = [&](const Formula& operand) {
    return operand.type == formula.type && (operand.is(Kind::load) || keeps_zeros(operand));
  };
  return (formula.is(Function::multiply) || formula.is(Kind::unite)) &&
         !detail::is_integer(formula.type) && !detail::is_complex(formula.type) &&
         std::ranges::all_of(formula.operands, suits);
}

Val LinalgBody::intersection(const Formula& formula) {
  std::vector<const Formula*> nodes;
  Vals values;
  for (const Formula& operand : formula.operands) {
    if (is_iterated(operand)) {
      nodes.push_back(&operand);
      values.push_back(structured(operand));
    }
  }
  const Arm compute = [&](const Vals& present) {
    return emit_formula(e_, formula, knowing(leaves_, nodes, present));
  };
  if (values.size() > 2) {
    throw std::logic_error("one operation has more than two sparse operands");
  }
  return values.size() == 1 ? unary(values[0], formula.type, compute)
                            : binary(values[0], values[1], formula.type, compute, {}, {});
}

Val LinalgBody::outside_mask(const Formula& formula, ElementType type) {
  const Val mask = structured(formula.operands[0]);
  const Val kept = structured(formula.operands[1]);
  return binary(mask, kept, type, {}, {}, [&](const Vals& in) {
    return e_.convert(e_.convert(in[0], formula.operands[1].type, formula.type), formula.type,
                      type);
  });
}

Val LinalgBody::union_of(const Formula& formula) {
  const auto alone = [&](int side, Val present) {
    return e_.convert(present, formula.operands[side].type, formula.type);
  };
  const Val left = structured(formula.operands[0]);
  const Val right = structured(formula.operands[1]);
  const Arm only_right = [&](const Vals& in) {
    const Val value = alone(1, in[0]);
    return formula.function == Function::subtract ? e_.call(Function::negate, formula.type, {value})
                                                  : value;
  };
  const Arm both = [&](const Vals& in) {
    const Val first = alone(0, in[0]);
    return e_.call(formula.function, formula.type, {first, alone(1, in[1])});
  };
  return binary(
      left, right, formula.type, both, [&](const Vals& in) { return alone(0, in[0]); }, only_right);
}

Val LinalgBody::filtered(const Formula& formula) {
  const Formula& condition = formula.operands[1];
  const Val input = structured(formula.operands[0]);
  auto op = sparse::SelectOp::create(e_.builder(), input.get().getType(), input.get());
  fill_region(e_, op.getRegion(), {input}, [&](const Vals& in) {
    return e_.is_true(emit_formula(e_, condition, leaves_, in), condition.type);
  });
  return {e_, op};
}

Val LinalgBody::structured(const Formula& formula) {
  if (iterated_(formula) || keeps_zeros(formula)) {
    return emit_formula(e_, formula, leaves_);
  }
  if (formula.is(Kind::unite)) {
    return union_of(formula);
  }
  if (formula.is(Kind::without)) {
    return outside_mask(formula, formula.type);
  }
  return formula.is(Kind::filter) ? filtered(formula) : intersection(formula);
}

Val LinalgBody::value(const Formula& formula, ElementType type) {
  if (!is_iterated(formula)) {
    return emit_as(e_, formula, type, leaves_);
  }
  // A complement must be the last operation of its kernel, so it converts its own entries.
  if (formula.is(Kind::without)) {
    return outside_mask(formula, type);
  }
  const Val computed = structured(formula);
  if (formula.type == type) {
    return computed;
  }
  return unary(computed, type,
               [&](const Vals& in) { return e_.convert(in[0], formula.type, type); });
}

Val LinalgBody::accumulate(const Formula& reduction, Val partial, const Formula* sample,
                           bool marks_monoid) {
  const Formula& formula = reduction.operands[0];
  const ElementType type = reduction.type;
  const Val term = sample == nullptr ? value(formula, type)
                                     : unary(leaves_(*sample), type, [&](const Vals& /*in*/) {
                                         return emit_as(e_, formula, type, leaves_);
                                       });
  const Arm combine = [&](const Vals& in) {
    return emit_combine(e_, reduction, in[0], in[1], leaves_);
  };
  const bool is_dense = sample == nullptr && !is_iterated(formula);
  if (reduction.is_sum() || (is_dense && (!marks_monoid || is_extremum(reduction)))) {
    return combine({partial, term});
  }
  // This starts from the identity wherever it keeps a partial result in a register. That is right
  // here, as a reduction other than a sum is over one loop or over all.
  const Val identity = emit_identity(e_, reduction, leaves_);
  auto op = sparse::ReduceOp::create(e_.builder(), e_.type(type), partial.get(), term.get(),
                                     identity.get());
  fill_region(e_, op.getRegion(), {partial, term}, combine);
  return {e_, op};
}

} // namespace spardial::compiler
