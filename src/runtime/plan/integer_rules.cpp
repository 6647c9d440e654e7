#include "runtime/plan/integer_rules.hpp"

#include "runtime/storage/narrowing.hpp"

#include <algorithm>

namespace spardial::detail {
namespace {

bool multiplies_matrices(const Node& node) {
  return node.operation == Operation::product || node.operation == Operation::sddmm ||
         node.operation == Operation::semiring_product;
}

} // namespace

ElementType IntegerRules::of_product(ElementType type, bool is_whole_expression) const {
  const TensorType& destination = assignment_.types[0];
  if (wraps_ || !is_integer(type) || size_of(type) == 8 || destination.element < ElementType::i64) {
    return type;
  }
  if (is_whole_expression && !is_integer(destination.element)) {
    return ElementType::f64;
  }
  return destination.element == ElementType::i64 ? ElementType::i64 : sum_type(type);
}

bool IntegerRules::may_not_fit(ElementType result) const {
  const TensorType& destination = assignment_.types[0];
  const ElementType stored = destination.element;
  if (wraps_ || destination.rank < 0 || stored == ElementType::boolean || !is_integer(stored) ||
      !is_integer(result) || always_fits(result, stored)) {
    return false;
  }
  // Short integers are computed as int. Their element-wise arithmetic still wraps in their own
  // type.
  const auto is_as_short = [&](const TensorType& operand) {
    return operand.rank == 0 || !is_integer(operand.element) ||
           always_fits(operand.element, stored);
  };
  return result != ElementType::i32 || size_of(stored) >= 4 ||
         std::ranges::any_of(assignment_.nodes, multiplies_matrices) ||
         !std::ranges::all_of(assignment_.types.subspan(1), is_as_short);
}

} // namespace spardial::detail
