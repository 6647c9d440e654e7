#include "call.hpp"

#include "subscripts.hpp"

#include <spardial/view.hpp>

namespace random_test {

using spardial::detail::CallSite;

Call::Call(const Case& test, const Round& round, const Descriptor& destination,
           const std::vector<const Descriptor*>& operands)
    : arguments_{&destination} {
  using spardial::detail::Destination;
  const int result = graph_.add_argument(test.destination_type);
  graph_.add_store(add(round.expression, test, operands), result,
                   test.owns_destination ? Destination::owner : Destination::view);
}

CallSite& Call::make_site() const {
  struct Kept {
    spardial::detail::GraphBuilder graph;
    CallSite site;
  };
  // Never destroyed, so that a leak checker still finds the plans at exit.
  static auto* const sites = new std::deque<Kept>;
  Kept& kept = sites->emplace_back();
  kept.graph = graph_;
  kept.site.graph = kept.graph.graph();
  return kept.site;
}

int Call::add(const Expression& node, const Case& test,
              const std::vector<const Descriptor*>& operands) {
  if (node.leaf == Leaf::none) {
    std::vector<int> inputs;
    inputs.reserve(node.children.size());
    for (const Expression& child : node.children) {
      inputs.push_back(add(child, test, operands));
    }
    const int input = node.operation == Operation::placeholder ? static_cast<int>(node.index) : 0;
    return graph_.add({.operation = node.operation, .function = node.function, .parameter = input},
                      inputs);
  }
  if (node.leaf == Leaf::tensor) {
    arguments_.push_back(operands[node.index]);
    return graph_.add_operand(test.operand_types[node.index]);
  }
  Constant& constant = constants_.emplace_back();
  arguments_.push_back(&constant.descriptor.head);
  if (node.leaf == Leaf::range || node.leaf == Leaf::list) {
    constant.indices = node.indices;
    if (node.leaf == Leaf::list) {
      constant.descriptor = spardial::view(constant.indices).descriptor();
      return graph_.add_operand(spardial::detail::tensor_type<std::int64_t, spardial::DenseVector>);
    }
    constant.descriptor.head.values = constant.indices.data();
    constant.descriptor.axes[0].extent = node.indices[1] - node.indices[0];
    return graph_.add(
        {.operation = Operation::range, .parameter = graph_.add_argument({node.element})});
  }
  if (node.leaf == Leaf::number) {
    store(node.element, &constant.number, node.number.value);
    constant.descriptor.head.values = &constant.number;
  } else {
    constant.text = text_of(node.subscripts);
    constant.descriptor.head.values = constant.text.data();
    constant.descriptor.head.size = std::ssize(constant.text);
  }
  return graph_.add_operand({node.element});
}

} // namespace random_test
