// Decides what shares a kernel. Every formula that it returns fits one. It fuses where that saves a
// pass over memory, and stores a temporary where fusing would redo work or multiply the cases of
// the sparsifier's merges.
#pragma once

#include "planner/index_notation/step_builder.hpp"

#include <functional>
#include <optional>
#include <vector>

namespace spardial::detail {

/// A formula, and the loop of each dimension of its value.
struct Term {
  Formula formula;
  Loops axes;
};

/// How terms are reduced, where that is not a sum.
struct Monoid {
  Formula combine;
  Formula identity;
};

class Fusion {
public:
  using Join = std::function<Formula(std::vector<Formula>)>;

  Fusion(StepBuilder& steps, ShapeEnvironment& shapes) : steps_(steps), shapes_(shapes) {}

  [[nodiscard]] StepBuilder& steps() const { return steps_; }
  [[nodiscard]] ShapeEnvironment& shapes() const { return shapes_; }

  /// An element-wise operation over `axes`. `join` builds its node.
  Formula combine(std::vector<Term> inputs, const Loops& axes, const Join& join);

  /// `value` where `pattern` is present, computing no more of it than that.
  Formula mask(Term pattern, Term value);

  /// `value` where `pattern` is absent. A dense value is 0 elsewhere.
  Formula mask_out(Term pattern, Term value);

  /// Adds or subtracts two terms. Beside a dense one, a sparse one is made dense first.
  Formula sum(Function function, std::vector<Term> terms, const Loops& axes);

  /// Reduces `join(factors)` over the loops that are not among `axes`. The result is sparse if
  /// `sparse` is set and a factor is.
  Formula contract(std::vector<Term> factors, const Loops& axes, bool sparse, const Join& join,
                   const std::optional<Monoid>& monoid = {});

  /// The sum of products, with numbers taken out of the sum and a sampling factor put around it.
  Formula sum_of_products(std::vector<Term> factors, const Loops& axes, bool sparse,
                          ElementType type);

  /// Sums one term, in a type that is no narrower than its own.
  Formula total(Term term, const Loops& axes, bool sparse, ElementType type);

  /// Reduces one term.
  Formula reduce(Term term, const Loops& axes, bool sparse,
                 const std::optional<Monoid>& monoid = {});

  /// A term without a reduction, filter or complement in it, stored if it had one.
  Formula pointwise(Term term);

private:
  void store(Term& term) { term.formula = steps_.stored(std::move(term.formula), term.axes); }
  [[nodiscard]] bool is_banded_matrix(const Formula& value) const;
  void limit_sparse_operands(std::vector<Term>& terms, std::size_t most);
  bool push_mask(const Term& pattern, Term& value);
  bool sample(std::vector<Term>& inputs, const Loops& axes, const Formula& node);
  void drop_empty_sums(std::vector<Term>& factors, const Loops& axes);

  StepBuilder& steps_;
  ShapeEnvironment& shapes_;
};

} // namespace spardial::detail
