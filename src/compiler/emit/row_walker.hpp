// The rows and entries of a statement's one sparse operand, which is CSR or CSC.
#pragma once

#include "compiler/emit/point_emitter.hpp"
#include "compiler/emit/ranges.hpp"
#include "compiler/emit/segments.hpp"
#include "ir/forms.hpp"

namespace spardial::compiler {

class RowWalker : public PointEmitter {
public:
  /// Whether, beyond what PointEmitter needs, there is one such operand, whose rows are loop 0.
  static bool applies(const Statement& statement);

  /// With a band, the rows of a sorted operand have only their entries inside it.
  explicit RowWalker(KernelFunction& function);

  [[nodiscard]] int column_loop() const { return rows_.access().loop_of_level(1); }

  /// Emits the loop over rows, with the first and last entry of each.
  void for_each_row(const std::function<void(const Point& row, Val begin, Val end)>& body);
  void for_each_row(Val first, Val last,
                    const std::function<void(const Point& row, Val begin, Val end)>& body);

  /// The same, but the body has to find the band itself.
  void for_each_whole_row(Val first, Val last,
                          const std::function<void(const Point& row, Val begin, Val end)>& body);
  [[nodiscard]] const std::optional<detail::Band>& band() const { return band_; }
  Range in_band(const Point& row, Range own);

  /// How much later a row that starts at `begin` lies in a result with the operand's pattern. A
  /// windowed operand has gaps between its rows; the result has none.
  [[nodiscard]] Val result_shift(const Point& row, Val begin) const;

  /// A row's point, moved to one entry, or to a vector of them.
  Point at_entries(Point row, Val entry, int lanes = 1);

  /// The point at a vector of entries, read by a gather instruction. Needs can_gather().
  Point at_gathered_entries(Point row, Val entry, int lanes, Val mask);
  [[nodiscard]] bool can_gather() const;

  /// Whether no dense tensor of a formula depends on the column, so that there is nothing to
  /// gather.
  static bool ignores_columns(const Statement& statement, const Formula& formula);

private:
  RowWalker(KernelFunction& function, std::optional<detail::Band> band);

  Segments rows_;
  std::optional<detail::Band> band_;
};

} // namespace spardial::compiler
