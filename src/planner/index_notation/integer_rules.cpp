#include "planner/index_notation/integer_rules.hpp"

#include "storage/narrowing.hpp"

#include <algorithm>
#include <numeric>

namespace spardial::detail {
namespace {

bool multiplies_matrices(const Node& node) {
  return node.operation == Operation::product || node.operation == Operation::sddmm ||
         node.operation == Operation::semiring_product;
}

} // namespace

ElementType IntegerRules::own_type(const Types& factors) {
  return std::accumulate(factors.begin(), factors.end(), ElementType::i32, arithmetic_type);
}

ElementType IntegerRules::of_sum(const Types& factors) const {
  const ElementType own = own_type(factors);
  return wraps_ || !is_integer(own) ? own : sum_type(factors);
}

ElementType IntegerRules::of_product(const Types& factors, bool is_whole_expression) const {
  const ElementType own = own_type(factors);
  const ElementType stored = assignment_.types[0].element;
  if (wraps_ || own >= ElementType::i64 || stored == own || stored == ElementType::boolean) {
    return own;
  }
  if (is_whole_expression && !is_integer(stored)) {
    return ElementType::f64;
  }
  return stored == ElementType::i64 ? stored : sum_type(factors);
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
