#include "planner/push_masks.hpp"

#include "ir/graph/operations.hpp"

#include <algorithm>

namespace spardial::detail {
namespace {

bool can_enter(Value value) {
  return value.rank() > 1 && elementwise_inputs(value) > 0 && may_fill_in(value);
}

int under_mask(TypedGraph& graph, int pattern, Value value) {
  if (!can_enter(value) || value.rank() < graph[pattern].rank()) {
    return graph.add({Operation::sample}, {pattern, value.id()});
  }
  if (value.is(Operation::transpose)) {
    pattern = graph.add({Operation::transpose}, {pattern});
  }
  std::vector<int> inputs;
  for (const Value input : value.inputs()) {
    const bool is_entered = std::ssize(inputs) < elementwise_inputs(value);
    inputs.push_back(is_entered ? under_mask(graph, pattern, input) : input.id());
  }
  return graph.add_like(value, inputs);
}

} // namespace

int elementwise_inputs(Value value) {
  switch (form_of(value)) {
  case Form::union_of:
    return 2;
  case Form::map:
    return value.node().arity - 1;
  case Form::permutation:
    return 1;
  case Form::intersection:
    // The others' second input is a number, or a vector of factors.
    return value.is(Operation::hadamard) ? 2 : 1;
  default:
    return 0;
  }
}

bool may_fill_in(Value value) {
  for (int position = 0; position < elementwise_inputs(value); ++position) {
    const Value input = value.input(position);
    if (input.rank() < value.rank() || is_broadcast_column(value, position) || may_fill_in(input)) {
      return true;
    }
  }
  return value.is(Operation::product) || value.is(Operation::semiring_product) ||
         value.is(Operation::einsum);
}

TypedGraph push_masks(const TypedGraph& graph) {
  TypedGraph pushed = graph.without_nodes();
  std::vector<int> images;
  for (int id = 0; id < graph.size(); ++id) {
    const Value value = graph[id];
    std::vector<int> in = images_of_inputs(value, images);
    // A sparse factor masks the other.
    const bool multiplies = value.is(Operation::hadamard) || value.is(Operation::dot);
    for (std::size_t side = 0; multiplies && side < 2; ++side) {
      const Value factor = pushed[in[side]];
      if (factor.is(Operation::operand) && factor.type().is_sparse &&
          can_enter(pushed[in[1 - side]])) {
        in[1 - side] = under_mask(pushed, in[side], pushed[in[1 - side]]);
      }
    }
    images.push_back(value.is(Operation::mask) ? under_mask(pushed, in[0], pushed[in[1]])
                                               : pushed.add_like(value, in));
  }
  return pushed;
}

} // namespace spardial::detail
