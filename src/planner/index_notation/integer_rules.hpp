// The types in which integers are summed and multiplied, and when their result must be checked.
#pragma once

#include <spardial/detail/graph_builder.hpp>

#include <vector>

namespace spardial::detail {

/// The rules for one statement. Numbers that are not integers keep their own type.
class IntegerRules {
public:
  /// Where the graph wraps integers, each keeps its operands' type and nothing is checked.
  explicit IntegerRules(Value store)
      : store_(store), destination_(store.stored_type()),
        wraps_(store.graph().graph().wraps_integers) {}

  using Types = std::vector<ElementType>;

  [[nodiscard]] bool wraps() const { return wraps_; }

  /// The type of a product of the factors by C++'s own rules.
  static ElementType own_type(const Types& factors);

  [[nodiscard]] ElementType of_sum(const Types& factors) const;

  /// A product has 64 bits, unless the destination has the factors' own type. Only a whole
  /// expression is computed in floating point, since an operation after the product may need its
  /// integers.
  [[nodiscard]] ElementType of_product(const Types& factors, bool is_whole_expression) const;

  [[nodiscard]] Function function_for(Function function) const {
    return wraps_ && function == Function::saturating_add ? Function::add : function;
  }

  /// Whether storing a result of this type could change its values.
  [[nodiscard]] bool may_not_fit(ElementType result) const;

private:
  Value store_;
  TensorType destination_;
  bool wraps_;
};

} // namespace spardial::detail
