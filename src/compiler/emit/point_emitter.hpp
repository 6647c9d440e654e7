// A statement's formula at a point of its loops, on scalars or on vectors. With it a schedule only
// arranges loops, and serves every element type, term, reduction and epilogue.
#pragma once

#include "compiler/emit/formula_emitter.hpp"
#include "compiler/emit/kernel_function.hpp"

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
  /// Another sparse operand, if there is one, and its value here.
  std::pair<int, Val> known{};
  /// The values of tensors that the schedule loads in its own way, and none for the rest.
  std::function<Val(int tensor)> supply{};
  /// A loop's coordinates in all lanes, as i64, where the schedule has them in a vector.
  std::function<Val(int loop)> lane_coordinates{};
};

class PointEmitter {
public:
  static bool applies(const Statement& statement, bool on_vectors = true) {
    return is_schedulable_reduction(statement, on_vectors);
  }

  explicit PointEmitter(KernelFunction& function)
      : PointEmitter(function, function.statement().reduction() != nullptr
                                   ? *function.statement().reduction()
                                   : Formula()) {}

  /// With another reduction in place of the statement's.
  PointEmitter(KernelFunction& function, Formula reduction)
      : f_(function), e_(function.emitter()), statement_(function.statement()),
        reduction_(std::move(reduction)) {}

  [[nodiscard]] KernelFunction& function() const { return f_; }
  [[nodiscard]] const Formula& reduction() const { return reduction_; }

  Val identity(int lanes = 1);
  Val term(const Point& point);

  /// Lanes that the point masks off keep their partial results.
  Val accumulate(Val partial, const Point& point);
  Val combine(Val a, Val b);

  /// Combines the lanes of a vector.
  Val narrow(Val partial);

  /// The rest of the formula, given the reduction's value, in the result's type.
  Val epilogue(Val reduced, const Point& point);

  /// Any formula without a reduction. `inputs` are those of its placeholders.
  Val evaluate(const Formula& formula, const Point& point, const Vals& inputs = {});
  /// Whether such a formula is true, as an i1 for each lane.
  Val holds(const Formula& condition, const Point& point, const Vals& inputs = {});

  void store_dense(Val value, const Point& point);

  Val load(int tensor, const Point& point);

  /// Hints at what the terms will load, at a point, from the dense tensors that a loop indexes.
  void prefetch_terms(const Point& point, int loop);
  void prefetch_result(const Point& point) { e_.prefetch(f_.values(0), address(0, point).first); }

  /// In a dense tensor, the position of the first lane, and the distance between coordinates along
  /// the vector.
  std::pair<Val, Val> address(int tensor, const Point& point);

private:
  Val coordinate(int loop, const Point& point);
  Leaves leaves(const Point& point, Val reduced = {});

  KernelFunction& f_;
  Emitter& e_;
  const Statement& statement_;
  Formula reduction_;
};

} // namespace spardial::compiler
