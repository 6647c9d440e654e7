// The state of lifting one statement. lift.cpp has its operands and their alignment,
// elementwise.cpp its element-wise operations, and reductions.cpp its reductions.
#pragma once

#include "ir/lift/lift.hpp"

namespace spardial::detail {

/// A node of the graph, and the loop of each of its dimensions.
struct Lifted {
  int node = 0;
  Loops axes;
  ElementType type = ElementType::f64;
};

inline bool are_same_loops(const Loops& a, const Loops& b) { return covers(a, b) && covers(b, a); }

/// Whether a formula is masked(): its second input wherever its first is present.
inline bool is_masking(const Formula& value) {
  return value.is(Kind::apply) && value.operands.size() == 3 && value.operands[0].sparse &&
         value.operands[2] == placeholder(1, value.type);
}

class Lifter {
public:
  Lifter(const Statement& statement, std::span<const int> tensors, Shape extents, BoundGraph& graph,
         SumSpelling spelling);

  /// The node is sparse just where the formula is, and has its free loops in some order.
  Lifted lift(const Formula& value);

  /// The node of a value with just these axes. It repeats along those that the value lacks.
  int aligned(const Lifted& value, const Loops& axes);

private:
  using Formulas = std::vector<Formula>;

  /// What the leaves of a scalar formula may be.
  struct Scope {
    /// The tensors that become placeholders.
    std::span<const Formula> inputs{};
    /// How many placeholders the formula itself may have.
    int placeholders = 0;
    /// The loops whose coordinates it may read.
    Loops axes{};
  };

  /// The loops that a formula mentions and does not reduce over. The result's come first.
  [[nodiscard]] Loops free_loops(const Formula& value) const;

  Lifted dispatch(const Formula& value);
  int at(const Formula& value, const Loops& axes) { return aligned(lift(value), axes); }
  int dense_copy(const Lifted& value);
  Lifted converted(const Lifted& value, ElementType type);
  Lifted load(const Formula& value);
  Lifted gather(const Formula& value);
  Lifted restricted_to(const Lifted& value, const Loops& axes);
  int einsum(const std::vector<Lifted>& inputs, const Loops& axes, std::optional<int> formula = {});
  int mapped(std::vector<Lifted> inputs, const Loops& axes, int formula, ElementType type);

  Lifted function(const Formula& value);
  std::optional<Lifted> multiplication(const Formula& value);
  std::optional<Lifted> addition(const Formula& value);
  Lifted application(const Formula& value);
  Lifted complement(const Formula& value);
  Lifted filtered(const Formula& value);
  Lifted elementwise(const Formula& value);
  int scalar(const Formula& value, const Scope& scope);
  int scalar_constant(const Formula& value);
  int scalar_body(const Formula& application, const Loops& axes);

  Lifted reduction(const Formula& value);
  Lifted attention(const Formula& value);
  void split_product(const Formula& term, ElementType type, bool is_whole, Formulas& factors) const;
  [[nodiscard]] Formulas factors_of(const Formula& sum) const;
  std::optional<Lifted> sum_of_products(const Formula& sum);
  std::optional<Lifted> sum_of_elements(const Formula& sum, const Formula& term);
  std::optional<Lifted> matrix_product(const Formula& reduction, const Formula& left,
                                       const Formula& right);
  Lifted fold(const Formula& reduction);

  const Statement& statement_;
  std::span<const int> tensors_;
  Shape extents_;
  BoundGraph& graph_;
  SumSpelling spelling_;
  /// All the loops, those of the result first.
  Loops order_;
};

} // namespace spardial::detail
