#include "statement.hpp"

#include <spardial/detail/graph_builder.hpp>

namespace spardial::cli {

Statement::Statement(AnyTensor& result, detail::Operation operation,
                     const std::vector<Argument>& operands)
    : arguments_{&result.storage.head} {
  detail::GraphBuilder graph;
  const int destination = graph.add_argument(result.type);
  std::vector<int> inputs;
  for (const Argument& operand : operands) {
    inputs.push_back(graph.add_operand(operand.type));
    arguments_.push_back(operand.data);
  }
  graph.add_store(graph.add({operation}, inputs), destination, detail::Destination::owner);
  site_ = &detail::call_site(graph.graph());
}

} // namespace spardial::cli
