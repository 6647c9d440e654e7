// The scalar functions that kernels can compute, and the types of their results.
#pragma once

#include <spardial/element.hpp>

#include <cstdint>

namespace spardial::detail {

enum class Function : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  negate,
  min,
  max,
  pow,
  sqrt,
  exp,
  log,
  tanh,
  sin,
  cos,
  abs,
  real,
  imag,
  conj,
  less,
  less_equal,
  equal,
  not_equal,
  logical_and,
  logical_or,
  select,         ///< A condition, then two alternatives.
  saturating_add, ///< Of integers: a sum that stops at the limits of its type.
};

/// The type in which a function is computed, given those of its last two operands.
constexpr ElementType operand_type(Function function, ElementType a, ElementType b) {
  if (function == Function::logical_and || function == Function::logical_or) {
    return ElementType::boolean;
  }
  const ElementType common = promote(a, b);
  return function >= Function::pow && function <= Function::cos ? floating_type(common) : common;
}

constexpr ElementType result_type(Function function, ElementType a, ElementType b) {
  if (function >= Function::less && function <= Function::logical_or) {
    return ElementType::boolean;
  }
  const ElementType type = operand_type(function, a, b);
  return function >= Function::abs && function <= Function::imag ? real_type(type) : type;
}

constexpr bool needs_order(Function function) {
  return function == Function::min || function == Function::max || function == Function::less ||
         function == Function::less_equal;
}

} // namespace spardial::detail
