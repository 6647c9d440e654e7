#include "ir/graph/shape_rules.hpp"
#include "storage/memory.hpp"
#include "support/element_types.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace spardial::detail {
namespace {

// The planner and the compiler recurse over an expression.
constexpr std::size_t max_depth = 256;
constexpr std::size_t max_operands = 1024;

void check_size(const Graph& graph) {
  shape_rules::check_limit("assignment: the expression's number of operands",
                           graph.types.size() - 1, max_operands);
  std::vector<std::size_t> depths;
  std::size_t deepest = 0;
  for (const Node& node : graph.nodes) {
    std::size_t depth = 0;
    for (const int input : graph.inputs_of(node)) {
      depth = std::max(depth, depths[input] + 1);
    }
    depths.push_back(node.operation == Operation::store ? 0 : depth);
    deepest = std::max(deepest, depths.back());
  }
  shape_rules::check_limit("assignment: the expression's depth", deepest, max_depth);
}

std::int64_t extent_from(const Subscripts& subscripts, const std::vector<Value>& inputs,
                         int dimension) {
  const char label = subscripts.output[dimension];
  std::optional<std::int64_t> extent;
  for (std::size_t input = 0; input < subscripts.inputs.size(); ++input) {
    const Shape& shape = inputs[input].shape();
    const std::int64_t own = dimension < std::ssize(shape) ? shape[dimension] : 1;
    if (label == summed_label) {
      extent = checked_sum(extent.value_or(0), own);
    } else if (label == multiplied_label) {
      extent = checked_product(extent.value_or(1), own);
    }
    for (std::size_t place = 0; place < subscripts.inputs[input].size(); ++place) {
      if (subscripts.inputs[input][place] == label) {
        extent = std::min(extent.value_or(shape[place]), shape[place]);
      }
    }
  }
  return extent.value_or(1);
}

ElementType index_type(const Application& node, const Shape& shape) {
  if (node.node.operation == Operation::materialize) {
    return node.graph.stored_types[node.node.parameter].index;
  }
  const auto has_wide_indices = [](Value input) { return size_of(input.type().index) > 4; };
  const auto is_long = [](std::int64_t extent) {
    return extent > std::numeric_limits<std::int32_t>::max();
  };
  return std::ranges::any_of(node.in, has_wide_indices) || std::ranges::any_of(shape, is_long)
             ? ElementType::i64
             : ElementType::i32;
}

} // namespace

GraphBuilder GraphBuilder::with_arguments_of(const Graph& graph) {
  GraphBuilder builder(graph.wraps_integers);
  builder.types_.assign(graph.types.begin(), graph.types.end());
  builder.stored_types_.assign(graph.stored_types.begin(), graph.stored_types.end());
  return builder;
}

int GraphBuilder::add_argument(const TensorType& type) {
  types_.push_back(type);
  return static_cast<int>(types_.size()) - 1;
}

int GraphBuilder::add_stored_type(const TensorType& type) {
  stored_types_.push_back(type);
  return static_cast<int>(stored_types_.size()) - 1;
}

int GraphBuilder::add(Node node, const std::vector<int>& inputs) {
  node.arity = static_cast<int>(inputs.size());
  node.first_input = static_cast<int>(inputs_.size());
  inputs_.insert(inputs_.end(), inputs.begin(), inputs.end());
  nodes_.push_back(node);
  return static_cast<int>(nodes_.size()) - 1;
}

const Node& Value::node() const { return graph_->graph().nodes[id_]; }
const ValueType& Value::type() const { return graph_->type(id_); }

Value Value::input(int position) const {
  return {*graph_, graph_->graph().inputs_of(node())[position]};
}

std::vector<Value> Value::inputs() const {
  std::vector<Value> values;
  for (const int input : graph_->graph().inputs_of(node())) {
    values.emplace_back(*graph_, input);
  }
  return values;
}

TensorType Value::stored_type() const {
  if (is(Operation::operand) || is(Operation::store)) {
    return graph_->graph().types[node().parameter];
  }
  if (is(Operation::materialize)) {
    return graph_->graph().stored_types[node().parameter];
  }
  std::vector<Level> levels;
  for (int dimension = 0; dimension < rank(); ++dimension) {
    LevelKind kind = LevelKind::dense;
    if (type().is_sparse && rank() > 2) {
      kind = dimension == 0 ? LevelKind::repeated : LevelKind::singleton;
    } else if (type().is_sparse && dimension + 1 == rank()) {
      kind = LevelKind::compressed;
    }
    levels.push_back({kind, dimension});
  }
  const ElementType index = type().is_sparse ? type().index : ElementType::i32;
  return make_tensor_type(type().element, levels, index, index);
}

TypedGraph::TypedGraph(const Graph& graph, Arguments arguments)
    : builder_(GraphBuilder::with_arguments_of(graph)) {
  check_size(graph);
  types_.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    const std::span<const int> inputs = graph.inputs_of(node);
    const bool is_leaf = node.operation == Operation::operand || node.operation == Operation::range;
    is_leaf ? add_leaf(node, *arguments[node.parameter])
            : add(node, {inputs.begin(), inputs.end()});
  }
}

TypedGraph TypedGraph::without_nodes() const {
  TypedGraph copy;
  copy.builder_ = GraphBuilder::with_arguments_of(graph());
  return copy;
}

int TypedGraph::append(const Node& node, const std::vector<int>& inputs, ValueType type) {
  types_.push_back(std::move(type));
  return builder_.add(node, inputs);
}

int TypedGraph::add_leaf(const Node& node, const Descriptor& data) {
  const TensorType& stored = graph().types[node.parameter];
  ValueType type{.element = stored.element, .is_sparse = stored.is_sparse(), .data = &data};
  type.index = type.is_sparse ? stored.index : ElementType::i32;
  const int rank = node.operation == Operation::range ? 1 : stored.rank;
  for (int dimension = 0; dimension < rank; ++dimension) {
    type.shape.push_back(data.axis(dimension).extent);
  }
  return append(node, {}, std::move(type));
}

int TypedGraph::add(const Node& node, const std::vector<int>& inputs) {
  const OperationRules& rules = rules_of(node.operation);
  if (rules.subscripts == nullptr || std::ssize(inputs) < rules.min_arity ||
      std::ssize(inputs) > rules.max_arity) {
    throw ShapeError(fmt::format("{}: it cannot take {} operands", rules.title, inputs.size()));
  }
  const Graph so_far = graph();
  Application application{so_far, node, rules.title, {}};
  for (const int input : inputs) {
    application.in.emplace_back(*this, input);
  }
  ValueType type{.subscripts = rules.subscripts(application)};
  for (int dimension = 0; dimension < std::ssize(type.subscripts.output); ++dimension) {
    type.shape.push_back(extent_from(type.subscripts, application.in, dimension));
  }
  type.element = rules.element(application);
  type.is_sparse = rules.is_sparse(application, type.subscripts);
  type.index = index_type(application, type.shape);
  return append(node, inputs, std::move(type));
}

int TypedGraph::add_like(Value original, const std::vector<int>& inputs) {
  // A copy of the node, which may lie in the array that is about to grow.
  const Node node = original.node();
  return inputs.empty() ? append(node, {}, original.type()) : add(node, inputs);
}

} // namespace spardial::detail
