#include "planner/index_notation/integer_rules.hpp"

#include "ir/graph/operations.hpp"
#include "storage/narrowing.hpp"

#include <algorithm>
#include <numeric>

namespace spardial::detail {
namespace {

// Whether a value is only element-wise arithmetic on integers that `stored` holds.
bool stays_short(Value value, ElementType stored) {
  const ElementType element = value.type().element;
  if (value.is(Operation::operand) || value.is(Operation::store)) {
    return value.rank() == 0 || !is_integer(element) || always_fits(element, stored);
  }
  return form_of(value) != Form::contraction && form_of(value) != Form::semiring &&
         std::ranges::all_of(value.inputs(),
                             [&](Value input) { return stays_short(input, stored); });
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
  const ElementType stored = destination_.element;
  if (wraps_ || own >= ElementType::i64 || stored == own || stored == ElementType::boolean) {
    return own;
  }
  if (is_whole_expression && !is_integer(stored)) {
    return ElementType::f64;
  }
  return stored == ElementType::i64 ? stored : sum_type(factors);
}

bool IntegerRules::may_not_fit(ElementType result) const {
  const ElementType stored = destination_.element;
  if (wraps_ || destination_.rank < 0 || stored == ElementType::boolean || !is_integer(stored) ||
      !is_integer(result) || always_fits(result, stored)) {
    return false;
  }
  // Short integers are computed as int. Their element-wise arithmetic still wraps in their own
  // type.
  return result != ElementType::i32 || size_of(stored) >= 4 ||
         !stays_short(store_.input(0), stored);
}

} // namespace spardial::detail
