#include "ir/lift/bound_graph.hpp"

#include <algorithm>

namespace spardial::detail {

BoundGraph::BoundGraph(const TensorType& result, bool wraps_integers) : typed_(wraps_integers) {
  typed_.add_argument(result);
}

int BoundGraph::leaf(Operation operation, const TensorType& type, const Descriptor& data) {
  arguments_.push_back(&data);
  return typed_.add_leaf({.operation = operation, .parameter = typed_.add_argument(type)}, data);
}

int BoundGraph::operand(const TensorType& type, const Descriptor& data) {
  return leaf(Operation::operand, type, data);
}

int BoundGraph::number(ElementType type, double value) {
  return operand({type}, own_arguments_.number(type, value));
}

int BoundGraph::range(std::int64_t first, std::int64_t extent) {
  return leaf(Operation::range, {ElementType::i64}, own_arguments_.range(first, extent));
}

int BoundGraph::text(std::string characters) {
  return operand({element_type_of<char>()}, own_arguments_.text(std::move(characters)));
}

int BoundGraph::add_with_type(Operation operation, int input, const TensorType& type) {
  const std::span<const TensorType> known = graph().stored_types;
  const auto found = std::ranges::find(known, type);
  const int parameter =
      found == known.end() ? typed_.add_stored_type(type) : static_cast<int>(found - known.begin());
  return add({.operation = operation, .parameter = parameter}, {input});
}

void BoundGraph::store(int value, const Descriptor* result, Destination destination) {
  arguments_[0] = result;
  // A dense result needs no dense temporary before it.
  const Value stored = typed_[value];
  const bool is_needless = stored.is(Operation::materialize) && !stored.type().is_sparse &&
                           !graph().types[0].is_sparse();
  add({.operation = Operation::store, .destination = destination},
      {is_needless ? stored.input(0).id() : value});
}

} // namespace spardial::detail
