// What the phases of a merge of two patterns share: the operands, the formula, and the layout of
// the workspace.
#pragma once

#include "compiler/emit/lanes.hpp"
#include "compiler/emit/matrix_walker.hpp"
#include "ir/range_workspace.hpp"

#include <array>

namespace spardial::compiler {

/// Whether a statement joins two matrices entry by entry, and reads nothing else but numbers. They
/// and the result are compressed by rows, or have the same blocks.
bool is_merge(const Statement& statement);

class SumPhase {
protected:
  static constexpr int block = permuted_words;

  /// A word of the workspace covers this many entries of A + B. Its low half has a bit for each
  /// that A has, and its high half for each that B lacks.
  static constexpr int per_word = detail::range_workspace::entries_per_word;
  static constexpr std::int64_t in_left = 1;
  static constexpr std::int64_t not_in_right = std::int64_t{1} << 32U;
  static constexpr std::int64_t all_of_word = (1 << per_word) - 1;

  explicit SumPhase(KernelFunction& function);

  [[nodiscard]] bool has_gaps() const {
    return operands[0].access().layout.windowed || operands[1].access().layout.windowed;
  }

  [[nodiscard]] bool is_given() const { return statement.output == detail::Output::given_pattern; }

  /// How the pattern that is given lies to the operands', in this call's rows.
  enum class Fit : std::uint8_t { same_as_both, their_union, other };
  Val has_fit(Fit fit);
  void set_fit(Fit fit);
  /// Sets the fit to `other` unless a condition holds.
  void require(Val condition);

  /// Whether vectors of 32 bits hold every column, and a greater number for padding.
  Val has_narrow_columns();

  /// A block of them, as i32.
  Val load_columns(const Segments& operand, Val entry);

  /// The positions with which permute_words() spreads consecutive lanes over those that `bits`
  /// names. They are negative in those lanes.
  Val spreading(Val bits, int count);

  /// Whether two tensors have the same columns in these rows.
  Val have_same_rows(const Segments& a, const Segments& b, Val first, Val end);

  /// The word with an entry of A + B, and the bits of the entries in it that each operand has.
  Val load_word(Val done);
  static Vals present_in(Val word);

  /// The bits of those entries that an intersection or a complement keeps.
  [[nodiscard]] Val kept_of(const Vals& present) const;

  /// The result's values, given each operand's stored ones, or none where it is absent.
  Val value_of(Val left, Val right);
  /// The same for a sum, given in which lanes each operand is present.
  Val value_of(Val left, Val right, Val has_left, Val has_right);

  /// Writes the values of `count` entries or blocks. An operand without a position is absent.
  void write_values(Val place, Val left, Val right, std::int64_t count = 1);

  KernelFunction& f;
  Emitter& e;
  const Statement& statement;
  /// The node of the formula where the operands meet.
  const Formula& merge;
  std::array<Segments, 2> operands;
  int lanes;

private:
  Val fit_word();
  Val evaluate(const Formula& formula, ElementType type, const Vals& stored, Val merged = {});
  Val sum_of(const Vals& stored);
};

} // namespace spardial::compiler
