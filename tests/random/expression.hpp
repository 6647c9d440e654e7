// An expression as a tree whose types are run-time values.
#pragma once

#include "number.hpp"

#include <spardial/detail/graph.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace random_test {

using spardial::detail::Operation;
using spardial::detail::TensorType;

/// The indices of a contraction, one character each. Digits are the dimensions under "...".
struct Subscripts {
  std::vector<std::string> inputs;
  std::string output;
  /// Whether the text leaves out "->" and the output.
  bool implicit = false;
};

enum class Leaf : std::uint8_t { none, tensor, number, text, range, list };

/// The children are those of the library's node, in its order.
struct Expression {
  Operation operation = Operation::operand;
  /// The type that the headers give the value.
  ElementType element = ElementType::f64;
  std::vector<Expression> children{};
  Function function = Function::add;
  Leaf leaf = Leaf::none;
  /// Which operand a tensor is, or which input a placeholder.
  std::size_t index = 0;
  Number number{};
  /// What the number may be. Each round draws it anew.
  std::vector<Real> choices{};
  Subscripts subscripts{};
  /// The dimension that a range or a list is as long as, and the one that it chooses from. A range
  /// with `choices` is as long as its number.
  std::size_t part = 0;
  std::size_t whole = 0;
  /// Each round draws them anew. A range has only its first, and its end.
  std::vector<std::int64_t> indices{};
};

} // namespace random_test
