// The types in which integers are summed and multiplied, and when their result must be checked.
#pragma once

#include <spardial/detail/assignment.hpp>

namespace spardial::detail {

/// Types other than integers pass unchanged.
class IntegerRules {
public:
  /// With `wraps`, all keeps its operands' type and nothing is checked.
  IntegerRules(const Assignment& assignment, bool wraps) : assignment_(assignment), wraps_(wraps) {}

  [[nodiscard]] ElementType of_sum(ElementType type) const {
    return wraps_ ? type : sum_type(type);
  }

  /// As wide as the destination. Only a whole expression is computed in floating point, since an
  /// operation after the product may need its integers.
  [[nodiscard]] ElementType of_product(ElementType type, bool is_whole_expression) const;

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
