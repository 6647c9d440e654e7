// Graphs that are built at run time, and the types of their values.
#pragma once

#include <spardial/detail/graph.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace spardial::detail {

/// Owns the arrays of a Graph. It checks nothing. Nodes and arguments are known by their numbers.
class SPARDIAL_API GraphBuilder {
public:
  explicit GraphBuilder(bool wraps_integers = false) : wraps_integers_(wraps_integers) {}

  /// A graph with the same arguments and stored types, and no nodes.
  static GraphBuilder with_arguments_of(const Graph& graph);

  int add_argument(const TensorType& type);

  /// Returns the `parameter` of a materialize node with this type.
  int add_stored_type(const TensorType& type);

  /// Sets the node's arity and first input.
  int add(Node node, const std::vector<int>& inputs = {});

  /// Adds an argument, and the node that reads it.
  int add_operand(const TensorType& type) { return add({.parameter = add_argument(type)}); }

  int add_store(int value, int argument, Destination destination) {
    return add({.operation = Operation::store, .parameter = argument, .destination = destination},
               {value});
  }

  /// Valid until the builder changes.
  [[nodiscard]] Graph graph() const {
    return {nodes_, inputs_, types_, stored_types_, wraps_integers_};
  }

private:
  std::vector<Node> nodes_;
  std::vector<int> inputs_;
  std::vector<TensorType> types_;
  std::vector<TensorType> stored_types_;
  bool wraps_integers_;
};

/// The process's one site for a graph of this structure. Sites with different `tags` are distinct.
SPARDIAL_API CallSite& call_site(const Graph& graph, std::string_view tags = {});

using Shape = std::vector<std::int64_t>;

/// An operation in index notation, with one character for each dimension of each input. The
/// dimensions that an einsum's "..." stands for are numbered from 1, rightmost first.
struct Subscripts {
  std::vector<std::string> inputs;
  std::string output;
};

/// What the table of operations infers for a node.
struct ValueType {
  ElementType element = ElementType::f64;
  bool is_sparse = false;
  /// The widest type of index among the tensors that the value comes from.
  ElementType index = ElementType::i32;
  Shape shape{};
  Subscripts subscripts{};
  /// The argument of an operand or a range.
  const Descriptor* data = nullptr;
};

class TypedGraph;

/// A node of a TypedGraph.
class SPARDIAL_API Value {
public:
  Value(const TypedGraph& graph, int id) : graph_(&graph), id_(id) {}

  [[nodiscard]] const TypedGraph& graph() const { return *graph_; }
  [[nodiscard]] int id() const { return id_; }
  [[nodiscard]] const Node& node() const;
  [[nodiscard]] const ValueType& type() const;
  [[nodiscard]] Value input(int position) const;
  [[nodiscard]] std::vector<Value> inputs() const;

  /// How the value is stored, or would be by default: dense, CSR or COO.
  [[nodiscard]] TensorType stored_type() const;

  [[nodiscard]] Operation operation() const { return node().operation; }
  [[nodiscard]] bool is(Operation other) const { return operation() == other; }
  [[nodiscard]] const Shape& shape() const { return type().shape; }
  [[nodiscard]] int rank() const { return static_cast<int>(shape().size()); }

private:
  const TypedGraph* graph_;
  int id_;
};

/// A graph with the type and the shape of each value. Adding a node is the one check of shapes: it
/// throws ShapeError, ParseError or LimitError, and then leaves the graph as it was.
class SPARDIAL_API TypedGraph {
public:
  explicit TypedGraph(bool wraps_integers = false) : builder_(wraps_integers) {}

  /// The operands must outlive it. Throws LimitError for a graph too large to plan as a whole.
  TypedGraph(const Graph& graph, Arguments arguments);

  /// A graph with the same arguments and stored types, and no nodes.
  [[nodiscard]] TypedGraph without_nodes() const;

  int add_argument(const TensorType& type) { return builder_.add_argument(type); }
  int add_stored_type(const TensorType& type) { return builder_.add_stored_type(type); }

  /// Adds an operand or a range. Only the extents of a tensor are read, and only now. The text of
  /// an einsum and the start of a range must outlive the graph.
  int add_leaf(const Node& node, const Descriptor& data);

  int add(const Node& node, const std::vector<int>& inputs = {});

  /// Adds a node of another graph with the same arguments, on inputs of this one.
  int add_like(Value original, const std::vector<int>& inputs);

  [[nodiscard]] Graph graph() const { return builder_.graph(); }
  [[nodiscard]] int size() const { return static_cast<int>(types_.size()); }
  [[nodiscard]] Value operator[](int id) const { return {*this, id}; }
  [[nodiscard]] const ValueType& type(int id) const { return types_[static_cast<std::size_t>(id)]; }

  /// The value that the last node stores.
  [[nodiscard]] Value stored_value() const { return (*this)[size() - 1].input(0); }

private:
  int append(const Node& node, const std::vector<int>& inputs, ValueType type);

  GraphBuilder builder_;
  std::vector<ValueType> types_;
};

/// The operation that the table of operations lists under this name.
SPARDIAL_API std::optional<Operation> operation_named(std::string_view name);

} // namespace spardial::detail
