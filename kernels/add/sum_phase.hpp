// What the phases of a sparse sum share: the operands, and the layout of the workspace.
#pragma once

#include "compiler/emit/lanes.hpp"
#include "compiler/emit/segments.hpp"
#include "ir/range_workspace.hpp"

#include <array>

namespace spardial::compiler {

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

  /// Whether vectors of 32 bits hold every column, and a greater number for padding.
  Val has_narrow_columns();

  /// A block of them, as i32.
  Val load_columns(const Segments& operand, Val entry);

  /// The positions with which permute_words() spreads consecutive lanes over those that `bits`
  /// names. They are negative in those lanes.
  Val spreading(Val bits, int lanes);

  KernelFunction& f;
  Emitter& e;
  std::array<Segments, 2> operands;
};

} // namespace spardial::compiler
