#include "planner/push_masks.hpp"

#include <algorithm>
#include <utility>

namespace spardial::detail {
namespace {

// How many of an operation's first children it combines element by element.
std::size_t elementwise_children(const Syntax& value) {
  using enum Operation;
  switch (value.node.operation) {
  case add:
  case subtract:
  case hadamard:
    return 2;
  case map:
    return value.children.size() - 1;
  case transpose:
  case negate:
  case scale:
  case divide:
  case scale_rows:
  case scale_cols:
    return 1;
  default:
    return 0;
  }
}

// Whether computing all of a value may take far more than reading its operands.
bool may_fill_in(const Syntax& value) {
  using enum Operation;
  const Operation operation = value.node.operation;
  const auto fills = [&](const Syntax& child) {
    return child.rank() < value.rank() || may_fill_in(child);
  };
  return operation == product || operation == semiring_product || operation == einsum ||
         std::ranges::any_of(std::span(value.children).first(elementwise_children(value)), fills);
}

bool can_enter(const Syntax& value) {
  return value.rank() > 1 && elementwise_children(value) > 0 && may_fill_in(value);
}

Syntax under_mask(Syntax pattern, Syntax value) {
  if (!can_enter(value) || value.rank() < pattern.rank()) {
    Shape shape = pattern.shape;
    return {{Operation::mask, 2}, 0, {std::move(pattern), std::move(value)}, std::move(shape)};
  }
  if (value.node.operation == Operation::transpose) {
    pattern = {{Operation::transpose, 1}, 0, {std::move(pattern)}, value.children[0].shape};
  }
  for (Syntax& child : std::span(value.children).first(elementwise_children(value))) {
    child = under_mask(pattern, std::move(child));
  }
  return value;
}

} // namespace

Syntax push_masks(Syntax expression, std::span<const TensorType> types) {
  using enum Operation;
  std::vector<Syntax>& in = expression.children;
  for (Syntax& child : in) {
    child = push_masks(std::move(child), types);
  }
  const Operation operation = expression.node.operation;
  if (operation == mask) {
    return under_mask(std::move(in[0]), std::move(in[1]));
  }
  // A sparse factor masks the other.
  for (std::size_t side = 0; (operation == hadamard || operation == dot) && side < 2; ++side) {
    if (in[side].node.operation == operand && types[in[side].argument].is_sparse() &&
        can_enter(in[1 - side])) {
      in[1 - side] = under_mask(in[side], std::move(in[1 - side]));
    }
  }
  return expression;
}

} // namespace spardial::detail
