// A graph with one store, together with the arguments of one call of it.
#pragma once

#include "ir/lift/argument_store.hpp"

#include <spardial/detail/graph_builder.hpp>

namespace spardial::detail {

/// Each function that adds a node returns its number, and throws what TypedGraph::add does.
class BoundGraph {
public:
  BoundGraph(const TensorType& result, bool wraps_integers);

  /// The descriptor must outlive the graph.
  int operand(const TensorType& type, const Descriptor& data);

  int number(ElementType type, double value);
  int range(std::int64_t first, std::int64_t extent);
  int text(std::string characters);

  int add(const Node& node, const std::vector<int>& inputs = {}) {
    return typed_.add(node, inputs);
  }

  /// Adds a materialize or a convert node.
  int add_with_type(Operation operation, int input, const TensorType& type);

  /// Ends the graph. A null `result` stands for a new tensor.
  void store(int value, const Descriptor* result, Destination destination);

  [[nodiscard]] Value operator[](int node) const { return typed_[node]; }
  [[nodiscard]] Graph graph() const { return typed_.graph(); }
  [[nodiscard]] Arguments arguments() const { return arguments_.data(); }

  /// Descriptors from here live as long as the graph.
  [[nodiscard]] ArgumentStore& own_arguments() { return own_arguments_; }

private:
  int leaf(Operation operation, const TensorType& type, const Descriptor& data);

  ArgumentStore own_arguments_;
  TypedGraph typed_;
  std::vector<const Descriptor*> arguments_{nullptr};
};

} // namespace spardial::detail
