#include "ir/graph/structure_shapes.hpp"

#include "ir/graph/shape_rules.hpp"
#include "storage/levels.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace spardial::detail::shape_rules {
namespace {

void require_range(const Application& node, Value value) {
  if (!value.is(Operation::range) || value.shape()[0] < 0) {
    throw ShapeError(fmt::format("{}: its size must be a range", node.title));
  }
}

void require_matrix_or_vector(const Application& node) {
  for (std::size_t input = 0; input < node.in.size(); ++input) {
    if (node.in[input].rank() != 1 && node.in[input].rank() != 2) {
      throw ShapeError(fmt::format("{}: operand {} must be a matrix or a vector, but is {}",
                                   node.title, input, describe(node.in[input])));
    }
  }
}

void require_real(const Application& node) {
  if (is_complex(node.in[0].type().element)) {
    throw StructureError(fmt::format("{}: complex numbers have no order", node.title));
  }
}

void check_selector(const Application& node, int dimension, Value selector) {
  const Value whole = node.in[0];
  if (selector.rank() != 1 || selector.type().is_sparse || !is_integer(selector.type().element)) {
    refuse_pair(node, selector, "a selector is a dense vector of integers");
  }
  const std::int64_t extent = whole.shape()[dimension];
  if (selector.is(Operation::range) && !lies_within(*selector.type().data, extent)) {
    refuse_range_outside(*static_cast<const std::int64_t*>(selector.type().data->values),
                         selector.shape()[0], dimension, whole.shape());
  }
  if (selector.is(Operation::mask_positions) && selector.input(1).shape()[0] != extent) {
    throw ShapeError(fmt::format("slice: the mask has {} items, but the operand has {}",
                                 selector.input(1).shape()[0],
                                 describe_dimension(whole.shape(), dimension)));
  }
}

// The selectors follow `first` other inputs. The output is the slice's.
Subscripts selected(const Application& node, int first) {
  const Value whole = node.in[0];
  if (std::ssize(node.in) != first + whole.rank()) {
    throw ShapeError(fmt::format("slice: the operand is {}, but there are {} selectors",
                                 describe(whole), std::ssize(node.in) - first));
  }
  Subscripts subscripts{std::vector(first, indices(whole)), indices(whole)};
  for (int dimension = 0; dimension < whole.rank(); ++dimension) {
    std::string& own = subscripts.inputs.emplace_back();
    if (const Value selector = node.in[first + dimension]; !selector.is(Operation::all)) {
      check_selector(node, dimension, selector);
      own = subscripts.output[dimension] = static_cast<char>('p' + dimension);
    }
  }
  return subscripts;
}

} // namespace

Subscripts slice(const Application& node) { return selected(node, 1); }

Subscripts insert(const Application& node) {
  require_dense(node);
  Subscripts subscripts = selected(node, 2);
  Shape part = node.in[0].shape();
  for (std::size_t dimension = 0; dimension < part.size(); ++dimension) {
    const Value selector = node.in[2 + dimension];
    part[dimension] = selector.is(Operation::all) ? part[dimension] : selector.shape()[0];
  }
  if (node.in[1].shape() != part) {
    throw ShapeError(fmt::format("assignment: the result has shape {}, but the slice has {}",
                                 describe_extents(node.in[1].shape()), describe_extents(part)));
  }
  subscripts.inputs[1] = std::exchange(subscripts.output, subscripts.inputs[0]);
  return subscripts;
}

Subscripts mask_positions(const Application& node) {
  require_range(node, node.in[1]);
  if (!node.in[0].is(Operation::operand) || node.in[0].type().is_sparse || node.in[0].rank() != 1 ||
      node.in[0].type().element != ElementType::i64) {
    throw ShapeError("slice: the positions of a mask must be a dense vector of i64");
  }
  return {{"i", "n"}, "i"};
}

Subscripts stack(const Application& node) {
  require_matrix_or_vector(node);
  const bool joins_rows = node.node.operation != Operation::hstack;
  const bool joins_cols = node.node.operation != Operation::vstack;
  const auto shared_extent = [&](Value block) {
    return !joins_rows ? block.shape()[0] : (block.rank() == 1 ? 1 : block.shape()[1]);
  };
  const std::string labels{joins_rows ? no_label : 'i', joins_cols ? no_label : 'j'};
  Subscripts subscripts{{}, labels};
  std::ranges::replace(subscripts.output, no_label, summed_label);
  for (std::size_t block = 0; block < node.in.size(); ++block) {
    if (joins_rows != joins_cols && shared_extent(node.in[block]) != shared_extent(node.in[0])) {
      throw ShapeError(fmt::format(
          "{}: block {} is {}, but block 0 is {}; all need equally many {}", node.title, block,
          describe(node.in[block]), describe(node.in[0]), joins_rows ? "columns" : "rows"));
    }
    subscripts.inputs.push_back(labels.substr(0, node.in[block].rank()));
  }
  if (!joins_cols && std::ranges::max(node.in, {}, &Value::rank).rank() == 1) {
    subscripts.output.pop_back();
  }
  return subscripts;
}

Subscripts kron(const Application& node) {
  require_matrix_or_vector(node);
  return {{std::string(node.in[0].rank(), no_label), std::string(node.in[1].rank(), no_label)},
          std::string(std::max(node.in[0].rank(), node.in[1].rank()), multiplied_label)};
}

Subscripts of_ranges(const Application& node) {
  for (const Value side : node.in) {
    require_range(node, side);
  }
  return node.in.size() == 1 ? Subscripts{{"i"}, "ii"} : Subscripts{{"i", "j"}, "ij"};
}

Subscripts of_vector(const Application& node) {
  if (node.in[0].rank() != 1) {
    throw ShapeError(fmt::format("{}: the operand must be a vector, but is {}", node.title,
                                 describe(node.in[0])));
  }
  return {{"i"}, node.node.operation == Operation::column ? "ij" : "ii"};
}

Subscripts with_diagonal(const Application& node) {
  require_matrix(node, node.in[0]);
  const Value diagonal = node.in[1];
  const std::int64_t length = std::ranges::min(node.in[0].shape());
  if (diagonal.rank() > 0 && diagonal.shape() != Shape{length}) {
    refuse_pair(node, diagonal, fmt::format("the diagonal has {} elements", length));
  }
  return {{"ij", std::string(diagonal.rank(), no_label)}, "ij"};
}

Subscripts square(const Application& node) {
  require_matrix(node, node.in[0]);
  if (node.in[0].shape()[0] != node.in[0].shape()[1]) {
    throw ShapeError(
        fmt::format("{}: the operand is {}, but must be square", node.title, describe(node.in[0])));
  }
  return {{"ii"}, "ii"};
}

Subscripts argmax(const Application& node) {
  require_real(node);
  return node.node.operation == Operation::row_argmax ? reduce_rows(node) : reduce_cols(node);
}

Subscripts top_k(const Application& node) {
  require_matrix(node, node.in[0]);
  require_real(node);
  require_range(node, node.in[1]);
  return {{"ij", "k"}, "ij"};
}

} // namespace spardial::detail::shape_rules
