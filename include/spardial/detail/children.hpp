// The operands of a node of an expression.
#pragma once

#include <cstddef>
#include <utility>

namespace spardial::detail {

template <std::size_t position, class Value> struct Child {
  Value value;
};

template <class Positions, class... Values> struct ChildList;

template <std::size_t... position, class... Values>
struct ChildList<std::index_sequence<position...>, Values...> : Child<position, Values>... {};

/// A plain aggregate. The constraints of std::tuple recurse through nested tuples, and exhaust a
/// compiler's depth of templates on a long sum.
template <class... Values>
using ChildrenOf = ChildList<std::index_sequence_for<Values...>, Values...>;

template <std::size_t position, class Value>
const Value& child_at(const Child<position, Value>& child) {
  return child.value;
}

} // namespace spardial::detail
