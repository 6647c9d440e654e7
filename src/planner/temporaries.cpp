#include "planner/temporaries.hpp"

#include "ir/graph/operations.hpp"
#include "planner/formats.hpp"
#include "planner/sampled_values.hpp"

#include <algorithm>
#include <numeric>

namespace spardial::detail {
namespace {

// These are well below the limits of one statement, which gains nothing from being larger.
constexpr int max_fused_depth = 24;
constexpr int max_fused_operands = 64;
// All the inputs of one operation, such as a long einsum, may bring so many operands together.
constexpr int max_joined_operands = 512;
// A sampled value is computed again for each use, up to this many times.
constexpr int max_sampled_copies = 8;

// What a node would bring into its user's statement.
struct Size {
  int depth = 0;
  int operands = 1;
};

struct Uses {
  /// How often the value would be computed, were it fused into its users.
  int count = 0;
  int room = max_fused_operands;
  bool needs_memory = false;
  /// Whether it is read only at the entries of sparse tensors.
  bool is_sampled = true;
};

// Whether a node only puts its input into new memory, in the type that the input has anyway.
bool is_plain_copy(Value value) {
  const bool allocates =
      value.is(Operation::materialize) ||
      (value.is(Operation::store) && value.node().destination == Destination::fresh);
  return allocates && value.stored_type() == value.input(0).stored_type();
}

// A kernel takes a number as an argument, and a view has no elements of its own. A value that is
// copied later is stored at once, which keeps the statements in the program's order.
bool needs_input_in_memory(Value user, int position) {
  const Form form = form_of(user);
  return form == Form::view || is_plain_copy(user) ||
         (user.input(position).rank() == 0 && form != Form::store && form != Form::materialize);
}

std::vector<Uses> find_uses(const TypedGraph& graph) {
  std::vector<Uses> uses(graph.size());
  for (int id = graph.size(); id-- > 0;) {
    const Value user = graph[id];
    Uses& own = uses[id];
    own.is_sampled = own.is_sampled && !own.needs_memory && own.count <= max_sampled_copies &&
                     can_be_sampled(user);
    const int arity = user.node().arity;
    for (int position = 0; position < arity; ++position) {
      Uses& input = uses[user.input(position).id()];
      input.count += own.is_sampled ? own.count : 1;
      input.room = std::min(input.room, max_joined_operands / arity);
      input.needs_memory |= needs_input_in_memory(user, position);
      input.is_sampled = input.is_sampled && (user.type().is_sparse || own.is_sampled) &&
                         reads_elementwise(user, position);
    }
  }
  return uses;
}

bool is_tensor(Value value) {
  return form_of(value) != Form::scalar && form_of(value) != Form::selector;
}

// Whether using a value twice costs no more than reading a stored copy would.
bool is_free(Value value) {
  return !is_tensor(value) ||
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
    const bool is_shared = uses[id].count > 1 && !uses[id].is_sampled;
    if ((is_tensor(value) && uses[id].needs_memory) ||
        (!is_free(cut[images[id]]) && (is_shared || is_large))) {
      const int type = cut.add_stored_type(uses[id].needs_memory ? value.stored_type()
                                                                 : natural_type(cut[images[id]]));
      images[id] = cut.add({.operation = Operation::materialize, .parameter = type}, {images[id]});
    } else {
      sizes[id] = size;
    }
  }
  return cut;
}

TypedGraph elide_copies(const TypedGraph& graph) {
  // For an elided copy, the temporary that takes its place. For any other node, the node itself.
  std::vector<int> originals(graph.size());
  std::iota(originals.begin(), originals.end(), 0);
  // For a temporary that is computed in a result, that store. For any other node, the node itself.
  std::vector<int> writers = originals;
  for (int id = 0; id < graph.size(); ++id) {
    const Value value = graph[id];
    if (!is_plain_copy(value) || !value.input(0).is(Operation::materialize)) {
      continue;
    }
    const int original = originals[value.input(0).id()];
    if (value.is(Operation::materialize)) {
      originals[id] = original;
    } else if (writers[original] == original) {
      originals[id] = original;
      writers[original] = id;
    }
  }
  TypedGraph elided = graph.without_nodes();
  std::vector<int> images(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    images[id] = originals[id] != id
                     ? images[originals[id]]
                     : elided.add_like(graph[writers[id]], images_of_inputs(graph[id], images));
  }
  return elided;
}

} // namespace spardial::detail
