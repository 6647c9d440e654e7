#include "graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace spardial::python {

detail::Operation find_operation(std::string_view name) {
  if (const std::optional<detail::Operation> operation = detail::operation_named(name)) {
    return *operation;
  }
  throw std::invalid_argument(fmt::format("graph: no operation is called \"{}\"", name));
}

detail::Function function_named(std::string_view name) {
  using enum detail::Function;
  using Entry = std::pair<std::string_view, detail::Function>;
#define SPARDIAL_NAMED(function) Entry(#function, function)
  static constexpr std::array table{
      SPARDIAL_NAMED(add),       SPARDIAL_NAMED(subtract),    SPARDIAL_NAMED(multiply),
      SPARDIAL_NAMED(divide),    SPARDIAL_NAMED(negate),      SPARDIAL_NAMED(min),
      SPARDIAL_NAMED(max),       SPARDIAL_NAMED(pow),         SPARDIAL_NAMED(sqrt),
      SPARDIAL_NAMED(exp),       SPARDIAL_NAMED(log),         SPARDIAL_NAMED(tanh),
      SPARDIAL_NAMED(sin),       SPARDIAL_NAMED(cos),         SPARDIAL_NAMED(abs),
      SPARDIAL_NAMED(real),      SPARDIAL_NAMED(imag),        SPARDIAL_NAMED(conj),
      SPARDIAL_NAMED(less),      SPARDIAL_NAMED(less_equal),  SPARDIAL_NAMED(equal),
      SPARDIAL_NAMED(not_equal), SPARDIAL_NAMED(logical_and), SPARDIAL_NAMED(logical_or),
      SPARDIAL_NAMED(select)};
#undef SPARDIAL_NAMED
  const auto* found = std::ranges::find(table, name, &Entry::first);
  if (found == table.end()) {
    throw std::invalid_argument(fmt::format("graph: no function is called \"{}\"", name));
  }
  return found->second;
}

int Graph::add_argument(const Type& type) {
  Ranked extents;
  for (int dimension = 0; dimension < type.stored.rank; ++dimension) {
    extents.axes[dimension].extent = type.extents[dimension];
  }
  constants_.emplace_back();
  return typed_.add_leaf({.parameter = typed_.add_argument(type.stored)}, extents.head);
}

int Graph::add_leaf(detail::Operation operation, const Tensor& tensor) {
  const Tensor& held = *constants_.emplace_back(std::make_shared<const Tensor>(tensor));
  return typed_.add_leaf(
      {.operation = operation, .parameter = typed_.add_argument(held.type().stored)},
      held.descriptor());
}

int Graph::add_range(std::int64_t start, std::int64_t extent, bool is_argument) {
  const int node = add_leaf(detail::Operation::range, Tensor::range(start, extent));
  if (is_argument) {
    examples_.push_back(std::exchange(constants_.back(), nullptr));
  }
  return node;
}

int Graph::add_store(int value, int argument) {
  const detail::Value target = typed_[argument];
  if (!target.is(detail::Operation::operand) || target.type().is_sparse ||
      constants_[target.node().parameter]) {
    throw std::invalid_argument("graph: only a dense argument can be written");
  }
  return typed_.add({.operation = detail::Operation::store, .parameter = target.node().parameter},
                    {value});
}

int Graph::add_placeholder(int position) {
  return typed_.add({.operation = detail::Operation::placeholder, .parameter = position});
}

int Graph::add_materialize(int value, const Type& type) {
  return typed_.add({.operation = detail::Operation::materialize,
                     .parameter = typed_.add_stored_type(type.stored)},
                    {value});
}

int Graph::add(std::string_view operation, const std::vector<int>& inputs,
               std::string_view function, int parameter) {
  using detail::Operation;
  const Operation found = find_operation(operation);
  if (found == Operation::store || found == Operation::materialize) {
    throw std::invalid_argument(fmt::format("graph: {} needs a type", operation));
  }
  if (found == Operation::einsum && !inputs.empty()) {
    const detail::Value text = typed_[inputs[0]];
    if (!text.is(Operation::operand) || text.rank() != 0 || !constants_[text.node().parameter]) {
      throw std::invalid_argument("graph: an einsum's first input must be a constant text");
    }
  }
  return typed_.add(
      {.operation = found, .function = function_named(function), .parameter = parameter}, inputs);
}

std::vector<int> Graph::ancestors(std::span<const int> roots) const {
  const detail::Graph graph = typed_.graph();
  std::vector<bool> is_reached(graph.nodes.size());
  for (const int root : roots) {
    is_reached[root] = true;
  }
  std::vector<int> reached;
  for (int id = typed_.size(); id-- > 0;) {
    if (is_reached[id]) {
      reached.push_back(id);
      for (const int input : graph.inputs_of(graph.nodes[id])) {
        is_reached[input] = true;
      }
    }
  }
  std::ranges::reverse(reached);
  return reached;
}

} // namespace spardial::python
