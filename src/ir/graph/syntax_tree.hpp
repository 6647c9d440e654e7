// An assignment's expression as a tree with shapes. Building it is the one check of shapes.
#pragma once

#include "ir/graph/subscripts.hpp"

#include <spardial/detail/assignment.hpp>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace spardial::detail {

using Shape = std::vector<std::int64_t>;

struct Syntax {
  Node node;
  /// Of an operand.
  int argument = 0;
  std::vector<Syntax> children{};
  Shape shape{};
  Subscripts subscripts{};

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }

  /// Of an einsum: whether a formula follows its operands, and takes the place of their product.
  /// That is a `map` that broadcasts, so the result has every index.
  [[nodiscard]] bool has_formula() const {
    const Operation last = children.back().node.operation;
    return last == Operation::function || last == Operation::placeholder;
  }

  /// Of an einsum.
  [[nodiscard]] std::span<const Syntax> tensors() const {
    return std::span(children).subspan(1, children.size() - (has_formula() ? 2 : 1));
  }
};

inline std::string_view text_of(const Descriptor& argument) {
  return {static_cast<const char*>(argument.values), static_cast<std::size_t>(argument.size)};
}

/// Throws ShapeError where operands do not agree, or the result's rank is not the destination's,
/// and LimitError for an expression that is too large.
Syntax check_expression(const Assignment& assignment, Arguments arguments);

} // namespace spardial::detail
