#include "compiler/emit/formula_emitter.hpp"

#include <stdexcept>

namespace spardial::compiler {
namespace {

Val emit_call(Emitter& e, const Formula& formula, const Leaves& leaves, const Vals& inputs) {
  const ElementType computed = detail::computed_type(formula);
  Vals operands;
  for (const Formula& operand : formula.operands) {
    const bool is_condition = formula.function == Function::select && operands.empty();
    operands.push_back(is_condition
                           ? e.is_true(emit_formula(e, operand, leaves, inputs), operand.type)
                           : emit_as(e, operand, computed, leaves, inputs));
  }
  return e.call(formula.function, computed, std::move(operands));
}

} // namespace

Val emit_formula(Emitter& e, const Formula& formula, const Leaves& leaves, const Vals& inputs) {
  if (const Val known = leaves(formula)) {
    return known;
  }
  switch (formula.kind) {
  case Kind::constant:
    return e.constant(formula.constant, formula.type);
  case Kind::placeholder:
    return inputs[formula.id];
  case Kind::function:
  case Kind::unite:
    return emit_call(e, formula, leaves, inputs);
  case Kind::apply: {
    Vals own;
    for (std::size_t input = 0; input + 1 < formula.operands.size(); ++input) {
      own.push_back(emit_formula(e, formula.operands[input], leaves, inputs));
    }
    return emit_as(e, formula.operands.back(), formula.type, leaves, own);
  }
  default:
    throw std::logic_error("a part of the formula has no value");
  }
}

Val emit_as(Emitter& e, const Formula& formula, ElementType type, const Leaves& leaves,
            const Vals& inputs) {
  return e.convert(emit_formula(e, formula, leaves, inputs), formula.type, type);
}

Val emit_identity(Emitter& e, const Formula& reduction, const Leaves& leaves) {
  return reduction.is_sum() ? e.constant(0, reduction.type)
                            : emit_as(e, reduction.operands[2], reduction.type, leaves);
}

Val emit_combine(Emitter& e, const Formula& reduction, Val a, Val b, const Leaves& leaves) {
  return reduction.is_sum() ? e.call(Function::add, reduction.type, {a, b})
                            : emit_as(e, reduction.operands[1], reduction.type, leaves, {a, b});
}

Val emit_accumulate(Emitter& e, const Formula& reduction, Val partial, const Leaves& leaves) {
  const Formula& term = reduction.operands[0];
  const ElementType type = reduction.type;
  if (reduction.is_sum() && term.is(Function::multiply)) {
    const Val left = emit_as(e, term.operands[0], type, leaves);
    return e.multiply_add(left, emit_as(e, term.operands[1], type, leaves), partial, type);
  }
  return emit_combine(e, reduction, partial, emit_as(e, term, type, leaves), leaves);
}

} // namespace spardial::compiler
