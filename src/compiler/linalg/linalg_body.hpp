// The region of a linalg.generic. The sparsifier knows which plain operations keep zeros, and
// leaves or miscompiles the rest; so all but plain sums and products go inside sparse_tensor.unary
// and binary, which say exactly where they apply.
#pragma once

#include "compiler/emit/formula_emitter.hpp"

namespace spardial::compiler {

class LinalgBody {
public:
  /// `leaves` gives the block's arguments, and numbers and indices. `iterated` says which of the
  /// leaves the sparsifier walks; the others are only looked up.
  LinalgBody(Emitter& emitter, Leaves leaves, std::function<bool(const Formula&)> iterated)
      : e_(emitter), leaves_(std::move(leaves)), iterated_(std::move(iterated)) {}

  /// A formula without a reduction, as `type`.
  Val value(const Formula& formula, ElementType type);

  /// `partial` with one more term of a reduction. `sample`, if not null, is a sparse load that
  /// confines the terms to its entries. With `marks_monoid`, a combination of several operations is
  /// a sparse_tensor.reduce also over dense terms, so that a reader can tell it from them.
  Val accumulate(const Formula& reduction, Val partial, const Formula* sample, bool marks_monoid);

private:
  using Arm = std::function<Val(const Vals&)>;

  [[nodiscard]] bool is_iterated(const Formula& formula) const;
  [[nodiscard]] bool keeps_zeros(const Formula& formula) const;
  Val structured(const Formula& formula);
  Val intersection(const Formula& formula);
  Val outside_mask(const Formula& formula, ElementType type);
  Val union_of(const Formula& formula);
  Val filtered(const Formula& formula);

  Val unary(Val input, ElementType type, const Arm& present);
  Val binary(Val left, Val right, ElementType type, const Arm& both, const Arm& only_left,
             const Arm& only_right);

  Emitter& e_;
  Leaves leaves_;
  std::function<bool(const Formula&)> iterated_;
};

} // namespace spardial::compiler
