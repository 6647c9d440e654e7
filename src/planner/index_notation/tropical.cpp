#include "planner/index_notation/tropical.hpp"

#include <limits>
#include <utility>

namespace spardial::detail {

std::optional<Tropical> Tropical::of(Value value) {
  const Value term = value.input(3);
  const bool saturates = term.node().function == Function::select &&
                         term.input(2).node().function == Function::saturating_add;
  return saturates ? std::optional(Tropical(value.input(2).node().function)) : std::nullopt;
}

Formula Tropical::infinity(ElementType type) const {
  constexpr double endless = std::numeric_limits<double>::infinity();
  return constant(is_upwards() ? endless : -endless, type);
}

Formula Tropical::wide_term(Formula is_endless, ElementType left, ElementType right,
                            ElementType type) const {
  Formula length =
      call(Function::add, {convert(placeholder(0, left), type), placeholder(1, right)});
  return select(std::move(is_endless), infinity(type), std::move(length));
}

Formula Tropical::narrowing(ElementType from, ElementType to) const {
  return call(sum_, {placeholder(0, from), convert(infinity(to), from)});
}

} // namespace spardial::detail
