#include "planner/broadcasts.hpp"

#include "ir/graph/operations.hpp"

namespace spardial::detail {
namespace {

// The one dimension along which a view of a matrix does not repeat, or -1.
int varying_dimension(Value value) {
  if (!value.is(Operation::view) || value.rank() != 2 ||
      value.input(1).is(Operation::range) == value.input(2).is(Operation::range)) {
    return -1;
  }
  return value.input(1).is(Operation::range) ? 1 : 0;
}

int add_product(TypedGraph& graph, Value original, const std::vector<int>& inputs) {
  for (std::size_t side = 0; side < 2; ++side) {
    const Value repeated = graph[inputs[1 - side]];
    const int dimension = varying_dimension(repeated);
    if (dimension >= 0 && graph[inputs[side]].type().is_sparse) {
      const int vector = graph.add({Operation::view},
                                   {repeated.input(0).id(), repeated.input(1 + dimension).id()});
      return graph.add({dimension == 0 ? Operation::scale_rows : Operation::scale_cols},
                       {inputs[side], vector});
    }
  }
  return graph.add_like(original, inputs);
}

} // namespace

TypedGraph scale_by_broadcasts(const TypedGraph& graph) {
  TypedGraph scaled = graph.without_nodes();
  std::vector<int> images;
  images.reserve(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    const std::vector<int> inputs = images_of_inputs(graph[id], images);
    images.push_back(graph[id].is(Operation::hadamard) ? add_product(scaled, graph[id], inputs)
                                                       : scaled.add_like(graph[id], inputs));
  }
  return scaled;
}

} // namespace spardial::detail
