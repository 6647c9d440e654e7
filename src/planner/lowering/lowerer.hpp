// What the parts of the lowering share, and their way back to the whole.
#pragma once

#include "ir/graph/operations.hpp"
#include "planner/index_notation/einsum.hpp"
#include "planner/index_notation/integer_rules.hpp"

namespace spardial::detail {

class Lowerer {
public:
  /// The formula of a value, whose dimensions are the loops `axes`. It gives them their extents.
  virtual Formula lower(Value value, const Loops& axes, Use use) = 0;

  /// The type in which a product of such factors is computed here.
  [[nodiscard]] virtual ElementType product_type(const IntegerRules::Types& factors,
                                                 Use use) const = 0;

  /// Whether the destination needs a check that it holds integers of this type.
  [[nodiscard]] virtual bool may_not_fit(ElementType type) const = 0;

  [[nodiscard]] virtual Fusion& fusion() = 0;
  [[nodiscard]] StepBuilder& steps() { return fusion().steps(); }
  [[nodiscard]] ShapeEnvironment& shapes() { return fusion().shapes(); }

  Term term(Value value, const Loops& axes) { return {lower(value, axes, Use::operand), axes}; }

  /// A term with 0 where the value is absent.
  Term dense_term(Value value, const Loops& axes) {
    Formula own = lower(value, axes, Use::operand);
    return {own.sparse ? steps().densified(std::move(own), axes) : std::move(own), axes};
  }

  /// New loops with the extents of a value's first dimensions.
  Loops loops_for(Value value, int rank) {
    Loops loops;
    for (int dimension = 0; dimension < rank; ++dimension) {
      loops.push_back(shapes().new_loop(extent_of(value, dimension)));
    }
    return loops;
  }

  void bind(const Loops& axes, Value value) {
    for (int dimension = 0; dimension < value.rank(); ++dimension) {
      shapes().bind(axes[dimension], extent_of(value, dimension));
    }
  }

  Formula converted(Term value, ElementType type) {
    const Loops axes = value.axes;
    if (value.formula.type == type) {
      return std::move(value.formula);
    }
    return fusion().combine({std::move(value)}, axes, [type](std::vector<Formula> one) {
      return convert(std::move(one[0]), type);
    });
  }

protected:
  ~Lowerer() = default;
};

inline Loops replaced(Loops loops, int loop, int other) {
  std::ranges::replace(loops, loop, other);
  return loops;
}

/// A node of one of the structural kinds.
inline Formula structural(Kind kind, ElementType type, std::vector<Formula> operands) {
  return {.kind = kind, .type = type, .operands = std::move(operands)};
}

} // namespace spardial::detail
