// The types in which integers are summed and multiplied, and when their result must be checked.
#pragma once

#include <spardial/detail/assignment.hpp>

#include <vector>

namespace spardial::detail {

/// Other numbers keep their own type.
class IntegerRules {
public:
  /// With `wraps`, all keeps its operands' type and nothing is checked.
  IntegerRules(const Assignment& assignment, bool wraps) : assignment_(assignment), wraps_(wraps) {}

  using Types = std::vector<ElementType>;

  [[nodiscard]] bool wraps() const { return wraps_; }

  /// Of a product of the factors in their own type.
  static ElementType own_type(const Types& factors);

  [[nodiscard]] ElementType of_sum(const Types& factors) const;

  /// 64 bits, unless the destination has the factors' own type. Only a whole expression is computed
  /// in floating point, since an operation after the product may need its integers.
  [[nodiscard]] ElementType of_product(const Types& factors, bool is_whole_expression) const;

  [[nodiscard]] Function function_for(Function function) const {
    return wraps_ && function == Function::saturating_add ? Function::add : function;
  }

  /// Whether storing a result of this type could change its values.
  [[nodiscard]] bool may_not_fit(ElementType result) const;

private:
  const Assignment& assignment_;
  bool wraps_;
};

} // namespace spardial::detail
