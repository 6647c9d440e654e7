// What the schedules over the rows of a CSR or CSC operand share: the bounds of a row, and the
// program's formula at a point of the loops, on scalars or on vectors.
#pragma once

#include "compiler/formula_emitter.hpp"
#include "compiler/kernel_function.hpp"

#include <utility>

namespace spardial::compiler {

/// A point of the loops, or `lanes` of them along one loop.
struct Point {
  /// By loop. Along a vector, that of the first lane.
  Vals coordinates;
  /// The sparse operand's entry.
  Val entry{};
  int along = -1;
  int lanes = 1;
  /// The lanes that exist, if not all. Only for tensors that are contiguous along the vector.
  Val mask{};
  /// Along a row's entries: the coordinate of each lane, as scalars or as one vector to gather by.
  Vals columns{};
};

class RowWalker {
public:
  /// Whether a program has one reduction, no complex numbers and no loop indices, and one sparse
  /// operand, whose rows are loop 0.
  static bool applies(const Program& program);

  explicit RowWalker(KernelFunction& function);

  [[nodiscard]] const Access& sparse() const { return program_.tensors[sparse_]; }
  [[nodiscard]] const Formula& reduction() const { return reduction_; }
  [[nodiscard]] int column_loop() const { return sparse().loop_of_level(1); }

  /// Whether every dense tensor that the loop indexes is contiguous along it: those of the
  /// reduction's terms, or all.
  [[nodiscard]] bool terms_are_contiguous(int loop) const;
  [[nodiscard]] bool all_are_contiguous(int loop) const;

  /// Emits the loop over rows, with the first and last entry of each.
  void for_each_row(const std::function<void(const Point& row, Val begin, Val end)>& body);

  /// A row's point, moved to one entry, or to a vector of them.
  Point at_entries(Point row, Val entry, int lanes = 1);

  /// The same for a gather instruction. Needs signed indices and no window.
  Point at_gathered_entries(Point row, Val entry, int lanes, Val mask);

  Val identity(int lanes = 1);
  Val accumulate(Val partial, const Point& point);
  Val combine(Val a, Val b);

  /// Combines the halves of a vector until it has this many lanes.
  Val narrow(Val partial, int lanes = 1);

  /// The rest of the formula, given the reduction's value, in the result's type.
  Val epilogue(Val reduced, const Point& point);

  void store_dense(Val value, const Point& point);

  Val load(int tensor, const Point& point);

private:
  /// The position of the first lane, and the distance between coordinates along the vector.
  std::pair<Val, Val> address(int tensor, const Point& point);
  Leaves leaves(const Point& point, Val reduced = {});

  KernelFunction& f_;
  Emitter& e_;
  const Program& program_;
  const Formula& reduction_;
  int sparse_;
};

} // namespace spardial::compiler
