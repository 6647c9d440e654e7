// The library's graph, with the constants that its leaves read.
#pragma once

#include "tensor.hpp"

#include <spardial/detail/graph_builder.hpp>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace spardial::python {

/// Throws ValueError if the table of operations lacks the name.
detail::Operation find_operation(std::string_view name);

/// Throws ValueError if no scalar function has the name.
detail::Function function_named(std::string_view name);

/// How a value is stored, or would be by default.
inline Type type_of(detail::Value value) { return {value.stored_type(), value.shape()}; }

/// Each `add` returns the number of its node. It throws what the table of operations does.
class Graph {
public:
  using Constants = std::vector<std::shared_ptr<const Tensor>>;

  /// Adds a tensor that each call supplies.
  int add_argument(const Type& type);

  int add_constant(const Tensor& tensor) { return add_leaf(detail::Operation::operand, tensor); }

  /// Adds `extent` consecutive integers. If it `is_argument`, each call supplies such a range.
  int add_range(std::int64_t start, std::int64_t extent, bool is_argument);

  /// Writes a value into a dense argument. The node stands for what that then holds.
  int add_store(int value, int argument);

  int add_placeholder(int position);
  int add_materialize(int value, const Type& type);

  /// Adds an operation whose parameter, if it has one, is a plain number.
  int add(std::string_view operation, const std::vector<int>& inputs, std::string_view function,
          int parameter);

  /// The roots and the nodes that they depend on, in the graph's order.
  [[nodiscard]] std::vector<int> ancestors(std::span<const int> roots) const;

  [[nodiscard]] const detail::TypedGraph& typed() const { return typed_; }

  /// The tensor of each of the typed graph's arguments, or null where a call supplies it.
  [[nodiscard]] const Constants& constants() const { return constants_; }

private:
  int add_leaf(detail::Operation operation, const Tensor& tensor);

  detail::TypedGraph typed_{/*wraps_integers=*/true};
  Constants constants_;
  /// The typed graph refers to the starts of the ranges that are arguments.
  Constants examples_;
};

} // namespace spardial::python
