#include "ir/graph/syntax_tree.hpp"

#include <spardial/detail/foreign.hpp>
#include <spardial/error.hpp>

#include <fmt/format.h>

namespace spardial::detail {

EinsumShape check_einsum(std::string_view subscripts, std::span<const Shape> shapes) {
  Descriptor text;
  text.values = const_cast<char*>(subscripts.data());
  text.size = std::ssize(subscripts);
  std::vector<TensorType> types{{.rank = -1}, {}};
  std::vector<const Descriptor*> arguments{nullptr, &text};
  std::vector<RankedDescriptor<max_rank>> operands(shapes.size());
  for (std::size_t operand = 0; operand < shapes.size(); ++operand) {
    if (shapes[operand].size() > max_rank) {
      throw LimitError(fmt::format("einsum: operand {} has rank {}, but the limit is {}", operand,
                                   shapes[operand].size(), max_rank));
    }
    for (std::size_t dimension = 0; dimension < shapes[operand].size(); ++dimension) {
      operands[operand].axes[dimension].extent = shapes[operand][dimension];
    }
    types.push_back({.rank = static_cast<int>(shapes[operand].size())});
    arguments.push_back(&operands[operand].head);
  }
  std::vector<Node> nodes(1 + shapes.size());
  nodes.push_back({Operation::einsum, static_cast<int>(nodes.size())});
  Syntax einsum = check_expression({nodes, types}, arguments.data());
  return {std::move(einsum.shape), std::move(einsum.subscripts.inputs),
          std::move(einsum.subscripts.output)};
}

} // namespace spardial::detail
