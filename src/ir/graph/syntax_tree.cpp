#include "ir/graph/syntax_tree.hpp"

#include "storage/levels.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace spardial::detail {
namespace {

// The planner and the compiler recurse over an expression, and compare an einsum's operands.
constexpr int max_depth = 256;
constexpr std::size_t max_operands = 1024;
constexpr std::size_t max_einsum_operands = 64;

void check_limit(const char* what, std::size_t count, std::size_t most) {
  if (count > most) {
    throw LimitError(
        fmt::format("{} is {}, but the limit is {}; assign a part of it first", what, count, most));
  }
}

// Before any tree is built, since even destroying one recurses.
void check_size(const Assignment& assignment) {
  check_limit("assignment: the expression's number of operands", assignment.types.size() - 1,
              max_operands);
  std::vector<std::size_t> depths;
  for (const Node& node : assignment.nodes) {
    const std::size_t depth =
        node.arity == 0 ? 0 : 1 + *std::max_element(depths.end() - node.arity, depths.end());
    depths.resize(depths.size() - node.arity);
    depths.push_back(depth);
  }
  check_limit("assignment: the expression's depth", depths.back(), max_depth);
}

std::string describe(const Syntax& value) {
  if (value.rank() == 0) {
    return "a number";
  }
  return (value.rank() == 1 ? "a vector of " : "") + describe_extents(value.shape);
}

void require_matrix(const char* operation, const Syntax& value) {
  if (value.rank() != 2) {
    throw ShapeError(
        fmt::format("{}: the operand must be a matrix, but is {}", operation, describe(value)));
  }
}

[[noreturn]] void refuse_pair(const char* operation, const Syntax& left, const Syntax& right,
                              std::string_view rule) {
  throw ShapeError(fmt::format("{}: the operands are {} and {}, but {}", operation, describe(left),
                               describe(right), rule));
}

Shape same_shape(const char* operation, const Syntax& left, const Syntax& right) {
  if (left.shape != right.shape) {
    refuse_pair(operation, left, right, "must have one shape");
  }
  return left.shape;
}

Shape sum_shape(const char* operation, const Syntax& left, const Syntax& right) {
  if (std::min(left.rank(), right.rank()) != 1 || std::max(left.rank(), right.rank()) != 2) {
    return same_shape(operation, left, right);
  }
  if (left.shape.back() != right.shape.back()) {
    refuse_pair(operation, left, right, "a vector joins each row, and must be as long as one");
  }
  return left.rank() == 2 ? left.shape : right.shape;
}

Shape product_shape(const Syntax& left, const Syntax& right) {
  if (std::max(left.rank(), right.rank()) != 2 || std::min(left.rank(), right.rank()) == 0) {
    refuse_pair("product", left, right, "must be two matrices, or a matrix and a vector");
  }
  if (left.shape.back() != right.shape.front()) {
    refuse_pair(
        "product", left, right,
        fmt::format("the inner extents {} and {} differ", left.shape.back(), right.shape.front()));
  }
  Shape shape(left.shape.begin(), left.shape.end() - 1);
  shape.insert(shape.end(), right.shape.begin() + 1, right.shape.end());
  return shape;
}

Shape scaled_shape(const char* operation, const Syntax& matrix, const Syntax& factors,
                   int dimension) {
  require_matrix(operation, matrix);
  if (factors.shape != Shape{matrix.shape[dimension]}) {
    refuse_pair(operation, matrix, factors,
                fmt::format("there must be {} factors", matrix.shape[dimension]));
  }
  return matrix.shape;
}

Shape sddmm_shape(const Syntax& sample, const Syntax& left, const Syntax& right) {
  for (const Syntax* operand : {&sample, &left, &right}) {
    require_matrix("sddmm", *operand);
  }
  if (sample.shape != Shape{left.shape[0], right.shape[0]} || left.shape[1] != right.shape[1]) {
    throw ShapeError(fmt::format(
        "sddmm: S is {}, U is {} and V is {}, but U needs {} rows, V needs {}, and both one width",
        describe(sample), describe(left), describe(right), sample.shape[0], sample.shape[1]));
  }
  return sample.shape;
}

Shape einsum_shape(Syntax& einsum, Arguments arguments) {
  const std::span operands = einsum.tensors();
  check_limit("einsum: its number of operands", operands.size(), max_einsum_operands);
  std::vector<int> ranks;
  std::ranges::transform(operands, std::back_inserter(ranks), &Syntax::rank);
  einsum.subscripts = parse_subscripts(text_of(*arguments[einsum.children[0].argument]), ranks);

  std::map<char, std::pair<std::int64_t, std::size_t>> first_use;
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    for (int dimension = 0; dimension < ranks[operand]; ++dimension) {
      const char label = einsum.subscripts.inputs[operand][dimension];
      const std::int64_t extent = operands[operand].shape[dimension];
      const auto [known, source] = first_use.try_emplace(label, extent, operand).first->second;
      if (known != extent) {
        throw ShapeError(fmt::format(
            "einsum: index '{}' has extent {} in operand {} ({}), but {} in operand {} ({})",
            label < 'A' ? "..." : std::string(1, label), known, source, describe(operands[source]),
            extent, operand, describe(operands[operand])));
      }
    }
  }
  Shape shape;
  for (const char label : einsum.subscripts.output) {
    shape.push_back(first_use[label].first);
  }
  if (einsum.has_formula() && shape.size() != first_use.size()) {
    throw ShapeError("einsum: with a formula, the result must have every index");
  }
  return shape;
}

Shape shape_of(Syntax& value, Arguments arguments) {
  using enum Operation;
  const std::vector<Syntax>& in = value.children;
  const auto matrix = [&](const char* operation) -> const Shape& {
    require_matrix(operation, in[0]);
    return in[0].shape;
  };
  switch (value.node.operation) {
  case product:
  case semiring_product:
    return product_shape(in[0], in[1]);
  case transpose:
    return {matrix("transpose")[1], in[0].shape[0]};
  case add:
    return sum_shape("sum", in[0], in[1]);
  case subtract:
    return sum_shape("difference", in[0], in[1]);
  case hadamard:
    return same_shape("hadamard", in[0], in[1]);
  case mask:
  case mask_complement:
    return same_shape("mask", in[0], in[1]);
  case map:
    return same_shape("map", in[0], in[in.size() - 2]);
  case scale_rows:
    return scaled_shape("scale_rows", in[0], in[1], 0);
  case scale_cols:
    return scaled_shape("scale_cols", in[0], in[1], 1);
  case sddmm:
    return sddmm_shape(in[0], in[1], in[2]);
  case einsum:
    return einsum_shape(value, arguments);
  case reduce_rows:
    return {matrix("row reduction")[0]};
  case reduce_cols:
    return {matrix("column reduction")[1]};
  case diagonal:
    return {std::ranges::min(matrix("diagonal"))};
  case upper_triangle:
  case lower_triangle:
    return matrix("triangle");
  case row_softmax:
    return matrix("row_softmax");
  case negate:
  case scale:
  case divide:
  case prune:
    return in[0].shape;
  case dot:
    same_shape("dot", in[0], in[1]);
    break;
  case operand:
  case reduce_all:
  case norm:
  case placeholder:
  case function:
    break;
  }
  return {};
}

} // namespace

Syntax check_expression(const Assignment& assignment, Arguments arguments) {
  check_size(assignment);
  std::vector<Syntax> stack;
  int next_argument = 1;
  for (const Node& node : assignment.nodes) {
    Syntax value{node};
    if (node.operation == Operation::operand) {
      value.argument = next_argument++;
      for (int dimension = 0; dimension < assignment.types[value.argument].rank; ++dimension) {
        value.shape.push_back(arguments[value.argument]->axis(dimension).extent);
      }
    } else {
      std::move(stack.end() - node.arity, stack.end(), std::back_inserter(value.children));
      stack.resize(stack.size() - value.children.size());
      value.shape = shape_of(value, arguments);
    }
    stack.push_back(std::move(value));
  }
  const int rank = assignment.types[0].rank;
  if (rank >= 0 && rank != stack.back().rank()) {
    throw ShapeError(fmt::format("assignment: the result is {}, but the destination has rank {}",
                                 describe(stack.back()), rank));
  }
  return std::move(stack.back());
}

} // namespace spardial::detail
