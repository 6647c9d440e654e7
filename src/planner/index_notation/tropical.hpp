// The semirings min_plus and max_plus on integers, where a type's limit stands for infinity.
#pragma once

#include "ir/formula.hpp"
#include "ir/graph/operations.hpp"

#include <optional>

namespace spardial::detail {

class Tropical {
public:
  /// None unless a semiring product is one of these, as the headers spell it.
  static std::optional<Tropical> of(Value value);

  /// The part of the product's formula that says whether a factor is infinite.
  static Value is_endless(Value product) { return product.input(3).input(0); }

  /// Whether infinity is the greatest value.
  [[nodiscard]] bool is_upwards() const { return sum_ == Function::min; }

  [[nodiscard]] Formula infinity(ElementType type) const;

  /// The term in a wider type, as a body of the two factors.
  [[nodiscard]] Formula wide_term(Formula is_endless, ElementType left, ElementType right,
                                  ElementType type) const;

  /// A body that turns all beyond a narrower type's infinity into that.
  [[nodiscard]] Formula narrowing(ElementType from, ElementType to) const;

private:
  explicit Tropical(Function sum) : sum_(sum) {}

  Function sum_;
};

} // namespace spardial::detail
