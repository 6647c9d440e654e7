// Lifts element-wise formulas: to the operation that states one where there is such, and otherwise
// to a scalar formula over its tensors.
#include "ir/lift/idioms.hpp"
#include "ir/lift/lifter.hpp"

#include <spardial/error.hpp>

#include <cmath>
#include <limits>

namespace spardial::detail {
namespace {

// One operation of a kernel merges at most so many sparse tensors.
constexpr int max_sparse_inputs = 2;

bool is_scalar_leaf(const Formula& value) {
  return value.is_number() || value.is(Kind::constant) || value.is(Kind::index) ||
         value.is(Kind::placeholder);
}

bool is_plain_number(const Formula& value) { return value.is_number() || value.is(Kind::constant); }

// The operands of a function, or those of an apply before its body.
template <class Node> auto inputs_of(Node& value) {
  return std::span(value.operands).first(value.operands.size() - (value.is(Kind::apply) ? 1 : 0));
}

// Appends the distinct tensors that lie below a formula's scalar operations.
void find_tensors(const Formula& value, std::vector<Formula>& tensors) {
  if (value.is(Kind::function) || value.is(Kind::apply)) {
    for (const Formula& input : inputs_of(value)) {
      find_tensors(input, tensors);
    }
  } else if (!is_scalar_leaf(value) && std::ranges::find(tensors, value) == tensors.end()) {
    tensors.push_back(value);
  }
}

bool has_tensors(const Formula& value) {
  std::vector<Formula> tensors;
  find_tensors(value, tensors);
  return !tensors.empty();
}

bool fit_one_operation(std::span<const Formula> inputs) {
  return std::ranges::count_if(inputs, &Formula::sparse) <= max_sparse_inputs;
}

// Puts a value in the place of a condition's placeholder.
void substitute_element(Formula& condition, const Formula& value) {
  if (condition.is(Kind::placeholder)) {
    condition = value;
  } else if (!condition.operands.empty()) {
    for (Formula& input : inputs_of(condition)) {
      substitute_element(input, value);
      condition.sparse = condition.sparse || input.sparse;
    }
  }
}

} // namespace

int Lifter::scalar_constant(const Formula& value) {
  using Limits = std::numeric_limits<int>;
  const double number = value.constant;
  const bool is_whole = std::abs(number) < Limits::max() && number == std::trunc(number) &&
                        (number != 0 || !std::signbit(number));
  if (!is_whole && !std::isinf(number)) {
    return graph_.number(value.type, number);
  }
  const int parameter = static_cast<int>(std::clamp<double>(number, Limits::min(), Limits::max()));
  const int whole = graph_.add({.operation = Operation::constant, .parameter = parameter});
  return graph_.add_with_type(Operation::convert, whole, {value.type});
}

// The body of an apply, in the type of that.
int Lifter::scalar_body(const Formula& application, const Loops& axes) {
  const Formula& body = application.operands.back();
  const int node = scalar(body, {{}, static_cast<int>(inputs_of(application).size()), axes});
  return body.type == application.type
             ? node
             : graph_.add_with_type(Operation::convert, node, {application.type});
}

int Lifter::scalar(const Formula& value, const Scope& scope) {
  if (const auto input = std::ranges::find(scope.inputs, value); input != scope.inputs.end()) {
    const auto position = static_cast<int>(input - scope.inputs.begin());
    return graph_.add({.operation = Operation::placeholder, .parameter = position});
  }
  if (value.is(Kind::placeholder) && value.id >= 0 && value.id < scope.placeholders) {
    return graph_.add({.operation = Operation::placeholder, .parameter = value.id});
  }
  if (value.is(Kind::index) && contains(scope.axes, value.id)) {
    return graph_.add(
        {.operation = Operation::coordinate, .parameter = position_of(scope.axes, value.id)});
  }
  if (is_plain_number(value)) {
    return value.is_number() ? tensors_[value.id] : scalar_constant(value);
  }
  if (!value.is(Kind::function) && !value.is(Kind::apply)) {
    throw StructureError("the terms of a reduction can be combined only with numbers, and not with "
                         "other tensors or with coordinates");
  }
  std::vector<int> inputs;
  for (const Formula& input : inputs_of(value)) {
    inputs.push_back(scalar(input, scope));
  }
  if (value.is_conversion()) {
    return graph_.add_with_type(Operation::convert, inputs[0], {value.type});
  }
  if (value.is(Kind::apply)) {
    inputs.push_back(scalar_body(value, scope.axes));
    return graph_.add({Operation::apply}, inputs);
  }
  if (needs_order(value.function) && is_complex(computed_type(value))) {
    throw StructureError("complex numbers have no order");
  }
  if (value.is(Function::saturating_add) && graph_.graph().wraps_integers) {
    throw StructureError("a saturating sum cannot be run beside integers that wrap");
  }
  return graph_.add({.operation = Operation::function, .function = value.function}, inputs);
}

// One scalar formula over as many functions as one operation can take the tensors of.
Lifted Lifter::elementwise(const Formula& value) {
  Formulas tensors;
  find_tensors(value, tensors);
  if (!fit_one_operation(tensors)) {
    tensors.clear();
    std::ranges::copy_if(inputs_of(value), std::back_inserter(tensors), has_tensors);
  }
  if (!fit_one_operation(tensors)) {
    throw StructureError("a function of more than two sparse values cannot be run");
  }
  std::vector<Lifted> inputs;
  std::ranges::transform(tensors, std::back_inserter(inputs),
                         [this](const Formula& tensor) { return lift(tensor); });
  const Loops axes = free_loops(value);
  const int formula = scalar(value, {tensors, 0, axes});
  return {mapped(std::move(inputs), axes, formula, value.type), axes, value.type};
}

Lifted Lifter::application(const Formula& value) {
  const std::span<const Formula> operands = inputs_of(value);
  const Loops axes = free_loops(value);
  if (!std::ranges::all_of(operands, has_tensors) || !fit_one_operation(operands)) {
    return elementwise(value);
  }
  if (is_masking(value) && free_loops(operands[0]) == axes && free_loops(operands[1]) == axes) {
    const int pattern = at(operands[0], axes);
    return {graph_.add({Operation::mask}, {pattern, at(operands[1], axes)}), axes, value.type};
  }
  std::vector<Lifted> inputs;
  std::ranges::transform(operands, std::back_inserter(inputs),
                         [this](const Formula& tensor) { return lift(tensor); });
  return {mapped(std::move(inputs), axes, scalar_body(value, axes), value.type), axes, value.type};
}

std::optional<Lifted> Lifter::multiplication(const Formula& value) {
  const bool divides = value.is(Function::divide);
  const bool swaps = !divides && is_plain_number(value.operands[0]);
  const Formula& left = value.operands[swaps ? 1 : 0];
  const Formula& right = value.operands[swaps ? 0 : 1];
  const Loops axes = free_loops(value);
  const auto binary = [&](Operation operation, const Loops& right_axes) {
    const int first = at(left, axes);
    return Lifted{graph_.add({operation}, {first, at(right, right_axes)}), axes, value.type};
  };
  if (is_plain_number(right)) {
    return binary(divides ? Operation::divide : Operation::scale, {});
  }
  const Loops of_left = free_loops(left);
  const Loops of_right = free_loops(right);
  if (divides || of_left.empty() || of_right.empty()) {
    return std::nullopt;
  }
  if (of_left == of_right) {
    return binary(Operation::hadamard, axes);
  }
  if (of_left == axes && axes.size() == 2) {
    return binary(of_right[0] == axes[0] ? Operation::scale_rows : Operation::scale_cols, of_right);
  }
  // An einsum is dense unless its sparse operands have all its loops.
  Loops spanned = left.sparse ? of_left : Loops{};
  add_missing(spanned, right.sparse ? of_right : Loops{});
  if (value.sparse && !covers(spanned, axes)) {
    return std::nullopt;
  }
  return Lifted{einsum({lift(left), lift(right)}, axes), axes, value.type};
}

std::optional<Lifted> Lifter::addition(const Formula& value) {
  const Loops of_left = free_loops(value.operands[0]);
  const Loops of_right = free_loops(value.operands[1]);
  Loops axes = free_loops(value);
  const Loops& shorter = of_left.size() < of_right.size() ? of_left : of_right;
  const bool joins_rows =
      !value.sparse && axes.size() == 2 && of_left.size() + of_right.size() == 3;
  if (joins_rows && axes[1] != shorter[0]) {
    std::swap(axes[0], axes[1]);
  }
  // A function is present only where both its operands are, which a union is not.
  if (!value.is(Kind::unite) && (value.sparse || (of_left != of_right && !joins_rows))) {
    return std::nullopt;
  }
  std::vector<int> inputs;
  inputs.reserve(value.operands.size());
  for (const Formula& operand : value.operands) {
    inputs.push_back(at(operand, joins_rows && free_loops(operand) == shorter ? shorter : axes));
  }
  const Operation operation =
      value.function == Function::add ? Operation::add : Operation::subtract;
  return Lifted{graph_.add({operation}, inputs), axes, value.type};
}

Lifted Lifter::function(const Formula& value) {
  std::optional<Lifted> operation;
  // The planner writes this form again for a scaling of the destination.
  if (const Formula* product = product_that_drops_nans(value);
      product != nullptr && statement_.tensors[product->operands[0].id].is_result) {
    operation = lift(*product);
  } else if (value.function == Function::add || value.function == Function::subtract) {
    operation = addition(value);
  } else if (value.function == Function::multiply || value.function == Function::divide) {
    operation = multiplication(value);
  } else if (value.function == Function::negate) {
    const Lifted input = lift(value.operands[0]);
    operation = {graph_.add({Operation::negate}, {input.node}), input.axes, value.type};
  }
  return operation ? *operation : elementwise(value);
}

Lifted Lifter::complement(const Formula& value) {
  const Loops axes = free_loops(value);
  const Formula& kept = value.operands[1];
  const int pattern = at(value.operands[0], axes);
  // A dense value would be 0 under the mask, and not absent.
  const int sparse = at(kept.sparse ? kept : filter(kept, constant(1, ElementType::boolean)), axes);
  return {graph_.add({Operation::mask_complement}, {pattern, sparse}), axes, value.type};
}

Lifted Lifter::filtered(const Formula& value) {
  const Formula& tensor = value.operands[0];
  const Formula& condition = value.operands[1];
  const Loops axes = free_loops(value);
  if (has_tensors(condition)) {
    Formula flags = condition;
    substitute_element(flags, tensor);
    return lift(masked(filter(masked(tensor, flags), placeholder(0, flags.type)), tensor));
  }
  if (const std::optional<KeptTriangle> triangle = as_triangle(condition);
      triangle && tensor.sparse && are_same_loops(triangle->axes, axes) &&
      graph_[tensors_[triangle->diagonal.id]].is(Operation::operand)) {
    return {graph_.add({triangle->operation},
                       {at(tensor, triangle->axes), tensors_[triangle->diagonal.id]}),
            triangle->axes, value.type};
  }
  const int input = at(tensor, axes);
  return {graph_.add({Operation::filter}, {input, scalar(condition, {{}, 1, axes})}), axes,
          value.type};
}

} // namespace spardial::detail
