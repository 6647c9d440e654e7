// The entries of any one row of a sparse matrix, for a thread that has seen no other. A row is what
// the outermost level indexes, so those of CSC are its columns.
#pragma once

#include "compiler/emit/point_emitter.hpp"

#include <optional>

namespace spardial::compiler {

struct RowShape {
  int tensor = 0;
  int row_loop = 0;
  int column_loop = 0;
};

/// How a formula's one sparse operand stores its rows, if it is CSR, sorted COO, DCSR or BSR, or
/// the like by columns.
std::optional<RowShape> row_shape(const Statement& statement, const Formula& formula);

class StoredRow {
public:
  /// `point` has the row's coordinate.
  StoredRow(KernelFunction& function, RowShape shape, Point point);

  [[nodiscard]] Val begin() const { return begin_; }
  [[nodiscard]] Val end() const { return end_; }

  /// The point of a position between those two.
  [[nodiscard]] Point at(Val position) const;

private:
  [[nodiscard]] Val stored(Val array, Val position) const;
  [[nodiscard]] Val first_from(Val row, Val count) const;

  KernelFunction& f_;
  RowShape shape_;
  const detail::TensorType& type_;
  Point point_;
  Val begin_;
  Val end_;
};

/// Combines into `partial` the terms at every point of some dense loops.
Val accumulate_over(PointEmitter& points, const detail::Loops& loops, const Point& point,
                    Val partial);

/// Whether a device's schedule can compute a statement at one point: it has no loop indices, and no
/// entry's presence depends on a value or on a second operand.
bool is_pointwise(const Statement& statement);

} // namespace spardial::compiler
