#include "planner/temporaries.hpp"

#include "ir/graph/operations.hpp"

#include <algorithm>

namespace spardial::detail {
namespace {

// These are well below the limits of one statement, which gains nothing from being larger.
constexpr int max_fused_depth = 24;
constexpr int max_fused_operands = 64;
// All the inputs of one operation, such as a long einsum, may bring so many operands together.
constexpr int max_joined_operands = 512;

// What a node would bring into its user's statement.
struct Size {
  int depth = 0;
  int operands = 1;
};

struct Uses {
  int count = 0;
  int room = max_fused_operands;
  bool needs_memory = false;
};

// A kernel takes a number as an argument, and a view has no elements of its own.
bool needs_input_in_memory(Value user, int position) {
  const Form form = form_of(user);
  return form == Form::view ||
         (user.input(position).rank() == 0 && form != Form::store && form != Form::materialize);
}

std::vector<Uses> find_uses(const TypedGraph& graph) {
  std::vector<Uses> uses(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    const int arity = graph[id].node().arity;
    for (int position = 0; position < arity; ++position) {
      Uses& input = uses[graph[id].input(position).id()];
      ++input.count;
      input.room = std::min(input.room, max_joined_operands / arity);
      input.needs_memory |= needs_input_in_memory(graph[id], position);
    }
  }
  return uses;
}

// Whether using a value twice costs no more than reading a stored copy would.
bool is_free(Value value) {
  return form_of(value) == Form::scalar ||
         (form_of(value) == Form::permutation && is_in_memory(value.input(0).node()));
}

} // namespace

bool is_in_memory(const Node& node) {
  const Form form = rules_of(node.operation).form;
  return form == Form::operand || form == Form::range || form == Form::store ||
         form == Form::materialize || form == Form::view;
}

TypedGraph remove_dead_values(const TypedGraph& graph) {
  std::vector<bool> is_live(graph.size());
  for (int id = graph.size(); id-- > 0;) {
    is_live[id] = is_live[id] || graph[id].is(Operation::store);
    for (const Value input : graph[id].inputs()) {
      is_live[input.id()] = is_live[input.id()] || is_live[id];
    }
  }
  TypedGraph live = graph.without_nodes();
  std::vector<int> images(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    if (is_live[id]) {
      images[id] = live.add_like(graph[id], images_of_inputs(graph[id], images));
    }
  }
  return live;
}

TypedGraph materialize_shared_values(const TypedGraph& graph) {
  const std::vector<Uses> uses = find_uses(graph);
  TypedGraph cut = graph.without_nodes();
  std::vector<int> images(graph.size());
  std::vector<Size> sizes(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    const Value value = graph[id];
    images[id] = cut.add_like(value, images_of_inputs(value, images));
    if (is_in_memory(value.node())) {
      continue;
    }
    Size size{1, 0};
    for (const Value input : value.inputs()) {
      size.depth = std::max(size.depth, 1 + sizes[input.id()].depth);
      size.operands += sizes[input.id()].operands;
    }
    const bool is_large = size.depth > max_fused_depth || size.operands > uses[id].room;
    const bool is_tensor = form_of(value) != Form::scalar;
    if ((is_tensor && uses[id].needs_memory) ||
        (!is_free(cut[images[id]]) && (uses[id].count > 1 || is_large))) {
      const int type = cut.add_stored_type(value.stored_type());
      images[id] = cut.add({.operation = Operation::materialize, .parameter = type}, {images[id]});
    } else {
      sizes[id] = size;
    }
  }
  return cut;
}

} // namespace spardial::detail
