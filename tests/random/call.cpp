#include "call.hpp"

#include "subscripts.hpp"

namespace random_test {

using spardial::detail::CallSite;
using spardial::detail::Node;

Call::Call(const Case& test, const Round& round, const Descriptor& destination,
           const std::vector<const Descriptor*>& operands)
    : owns_destination_(test.owns_destination), types_{test.destination_type},
      arguments_{&destination} {
  flatten(round.expression, test, operands);
}

CallSite& Call::make_site() const {
  struct Kept {
    std::vector<Node> nodes;
    std::vector<TensorType> types;
    CallSite site;
  };
  // Never destroyed, so that a leak checker still finds the plans at exit.
  static auto* const sites = new std::deque<Kept>;
  Kept& kept = sites->emplace_back();
  kept.nodes = nodes_;
  kept.types = types_;
  kept.site.assignment = {kept.nodes, kept.types, owns_destination_};
  return kept.site;
}

void Call::flatten(const Expression& node, const Case& test,
                   const std::vector<const Descriptor*>& operands) {
  for (const Expression& child : node.children) {
    flatten(child, test, operands);
  }
  const int input = node.operation == Operation::placeholder ? static_cast<int>(node.index) : 0;
  nodes_.push_back({node.operation, static_cast<int>(node.children.size()), node.function, input});
  if (node.leaf == Leaf::tensor) {
    types_.push_back(test.operand_types[node.index]);
    arguments_.push_back(operands[node.index]);
  } else if (node.leaf != Leaf::none) {
    Constant& constant = constants_.emplace_back();
    if (node.leaf == Leaf::number) {
      store(node.element, &constant.number, node.number.value);
      constant.descriptor.values = &constant.number;
    } else {
      constant.text = text_of(node.subscripts);
      constant.descriptor.values = constant.text.data();
      constant.descriptor.size = std::ssize(constant.text);
    }
    types_.push_back({node.element});
    arguments_.push_back(&constant.descriptor);
  }
}

} // namespace random_test
