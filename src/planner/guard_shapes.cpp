#include "planner/guard_shapes.hpp"

#include "ir/graph/operations.hpp"

#include <map>

namespace spardial::detail {
namespace {

void guard_indices(Value value, ShapeEnvironment& shapes) {
  const std::vector<std::string>& inputs = value.type().subscripts.inputs;
  std::map<char, Extent> first_uses;
  for (int input = 0; input < std::ssize(inputs); ++input) {
    for (int dimension = 0; dimension < std::ssize(inputs[input]); ++dimension) {
      const Extent own = extent_of(value.input(input), dimension);
      if (const char label = inputs[input][dimension]; label != no_label) {
        shapes.require_equal(first_uses.try_emplace(label, own).first->second, own);
      }
    }
  }
}

void guard_selectors(Value value, ShapeEnvironment& shapes) {
  for (int dimension = 0; dimension < value.rank(); ++dimension) {
    const Value selector = value.input(value.node().arity - value.rank() + dimension);
    const Extent whole = extent_of(value.input(0), dimension);
    if (selector.is(Operation::range)) {
      shapes.rely_on_bounds(selector.node().parameter, whole);
    } else if (selector.is(Operation::mask_positions)) {
      shapes.require_equal(extent_of(selector.input(1), 0), whole);
    }
  }
}

void guard_node(Value value, ShapeEnvironment& shapes) {
  if (value.is(Operation::einsum)) {
    shapes.rely_on_text(value.input(0).node().parameter);
  }
  if (!value.is(Operation::diagonal)) {
    guard_indices(value, shapes);
  }
  if (value.is(Operation::slice) || value.is(Operation::insert)) {
    guard_selectors(value, shapes);
  } else if (value.is(Operation::vstack)) {
    for (const Value block : value.inputs()) {
      shapes.require_equal(extent_of(value, 1), extent_of(block, 1));
    }
  } else if (value.is(Operation::with_diagonal) && value.input(1).rank() > 0) {
    shapes.require_equal(least(extent_of(value, 0), extent_of(value, 1)),
                         extent_of(value.input(1), 0));
  }
  // An extent that has stopped at its limit is one that the check of shapes refuses.
  for (int dimension = 0;
       (is_stack(value) || value.is(Operation::kron)) && dimension < value.rank(); ++dimension) {
    shapes.is_at_most(extent_of(value, dimension), std::numeric_limits<std::int64_t>::max() - 1);
  }
}

} // namespace

Extent entries_of(Value value) {
  switch (value.operation()) {
  case Operation::operand:
    return value.rank() == 0 ? 0 : Extent::entries(value.node().parameter);
  case Operation::identity:
  case Operation::with_diagonal:
    return least(extent_of(value, 0), extent_of(value, 1)) + entries_of(value.input(0));
  case Operation::kron:
    return entries_of(value.input(0)) * entries_of(value.input(1));
  default:
    Extent sum = 0;
    for (const Value input : value.inputs()) {
      sum = sum + entries_of(input);
    }
    return sum;
  }
}

void guard_shapes(const TypedGraph& graph, ShapeEnvironment& shapes) {
  const auto reads_parts = [](const Node& node) {
    const Form form = rules_of(node.operation).form;
    return form == Form::slice || form == Form::insert || form == Form::structure ||
           form == Form::top_k;
  };
  if (std::ranges::none_of(graph.graph().nodes, reads_parts)) {
    return;
  }
  for (int id = 0; id < graph.size(); ++id) {
    guard_node(graph[id], shapes);
    if (form_of(graph[id]) == Form::structure) {
      shapes.pay_for(entries_of(graph[id]));
    }
  }
}

} // namespace spardial::detail
