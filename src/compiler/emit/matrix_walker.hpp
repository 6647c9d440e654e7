// The entries of a sparse matrix in any common format, by their positions. A position stands for an
// entry, or for a block. Ranges of them may start and end anywhere in a row.
#pragma once

#include "compiler/emit/point_emitter.hpp"
#include "compiler/emit/ranges.hpp"
#include "compiler/emit/segments.hpp"
#include "ir/forms.hpp"

#include <functional>

namespace spardial::compiler {

/// How many values of a formula's widest type fill a vector.
int lanes_for(Emitter& e, const Formula& formula);

class MatrixWalker {
public:
  /// The tensor is one of detail::is_common_matrix().
  MatrixWalker(PointEmitter& points, int tensor);

  [[nodiscard]] const Access& access() const { return segments_.access(); }
  [[nodiscard]] int outer_loop() const { return access().loop_of_level(0); }
  [[nodiscard]] int inner_loop() const { return access().loop_of_level(1); }

  /// All positions, or for a splittable statement those of the call's rows.
  [[nodiscard]] Range positions() const;

  /// Visits the rows that meet a range, each with its positions in that. Not for COO.
  using SegmentBody = std::function<void(Val row, Range own)>;
  void for_each_segment(Range range, const SegmentBody& body) const;

  /// Visits entries in their stored order, without a branch for each row where rows are short. With
  /// a band, a sorted row's entries outside that are left out. Not for blocks.
  void for_each_entry(Range range, const std::function<void(const Point&)>& body,
                      bool needs_rows = true, const detail::Band* band = nullptr) const;

  /// The part of a sorted row that lies in a band.
  [[nodiscard]] Range in_band(const detail::Band& band, Val row, Range own) const;

  /// The reduction of some entries of one row.
  [[nodiscard]] Val reduce(Val row, Range own) const;

  /// One entry, or a vector of them. COO has its rows stored, so `row` is ignored there.
  [[nodiscard]] Point at(Val row, Val entry, int lanes = 1) const;

  /// A value of a block, by its coordinates within the block along the outer and the inner loop.
  [[nodiscard]] Point in_block(Val row, Val block, Val down, Val across) const;

  /// Covers a block with vectors, in the order in which it is stored.
  Vals fold_block(Val row, Val block, int lanes, const Vals& initial,
                  const std::function<Vals(const Point&, const Vals&)>& body) const;

private:
  [[nodiscard]] bool is_split() const;
  [[nodiscard]] Val segment_count() const;
  [[nodiscard]] Val row_of(Val segment) const;
  [[nodiscard]] Val first_segment(Val position) const;
  [[nodiscard]] Val stored_coordinates(int level, Val entry, int lanes) const;
  [[nodiscard]] Val first_beyond(Range own, Val limit) const;
  [[nodiscard]] std::function<Val(int)> row_factors(Val row) const;
  [[nodiscard]] Val mispredicts_rows() const;
  void for_each_listed_entry(Range range, const std::function<void(const Point&)>& body) const;

  PointEmitter& points_;
  KernelFunction& f_;
  Emitter& e_;
  Segments segments_;
};

} // namespace spardial::compiler
