// Gustavson's loops: for row i, each entry A(i,j) meets each entry B(j,k).
#pragma once

#include "compiler/point_emitter.hpp"
#include "compiler/segments.hpp"

namespace spardial::compiler {

class RowPairs : public PointEmitter {
public:
  static constexpr int column_loop = 2;

  /// Whether a program has these loops and these two sparse operands, both compressed by rows; and,
  /// if `masked`, a third that masks the terms by (i,k).
  static bool applies(const Program& program, bool masked);

  /// The terms are those inside the mask.
  RowPairs(KernelFunction& function, Pass pass);

  /// The tensor that masks.
  [[nodiscard]] int mask() const;

  void for_each_row(const std::function<void(const Point& row)>& body);

  using Body = std::function<Vals(const Point& point, const Vals& carried)>;
  Vals for_each_product(const Point& row, const Vals& initial, const Body& body);

  /// The same, or fewer: those in the columns of the mask's entries from `begin` to `end` at least.
  Vals for_each_masked_product(const Point& row, Val begin, Val end, const Vals& initial,
                               const Body& body);

  /// How many products a row has, and the range [first, last) of their columns, if there are any.
  struct Reach {
    Val products;
    Val first;
    Val last;
  };
  Reach reach(const Point& row);

private:
  void prefetch_right(Val entry);
  Point at_left(Point row, Val entry);
  Point at_right(Point pair, Val entry);

  Segments left_;
  Segments right_;
  bool reads_values_;
  /// Where the entries of A end, for the whole range of rows.
  Val left_end_;
};

} // namespace spardial::compiler
