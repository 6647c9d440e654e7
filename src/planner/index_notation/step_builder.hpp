// Turns a formula that fits one kernel into steps: the conversions that its operands need, the
// kernel, and the conversion of its result.
#pragma once

#include "planner/index_notation/loop_order.hpp"
#include "planner/plan/plan.hpp"
#include "planner/plan/shape_environment.hpp"
#include <optional>

namespace spardial::detail {

/// Here a load's id is a slot, and loops have the numbers that ShapeEnvironment gave them.
class StepBuilder {
public:
  /// With `has_schedules`, the kernels are sure to get the CPU's schedules.
  StepBuilder(const Graph& graph, ShapeEnvironment& shapes, bool has_schedules);

  [[nodiscard]] bool has_schedules() const { return has_schedules_; }

  [[nodiscard]] Formula load(int slot, Loops axes) const;

  /// Computes a value into a temporary with these axes, and returns the load of that.
  Formula materialize(Formula value, const Loops& axes);

  /// As materialize, but into a dense temporary, with 0 where the value is absent.
  Formula densified(Formula value, const Loops& axes);

  /// As materialize, but a load is left as it is.
  Formula stored(Formula value, const Loops& axes);

  /// A load of the same tensor with sorted, unique indices and no blocks.
  Formula cleaned(Formula load);

  /// As cleaned, but blocks stay where a reduction's schedules take them.
  Formula ordered(Formula load);

  /// As materialize, but into a temporary of this type.
  Formula materialize_as(Formula value, const Loops& axes, const TensorType& type);

  /// A load of the same integers, once it is known that the destination's type holds them.
  Formula checked(Formula value, const Loops& axes);

  /// A load of a dense vector of integers, once it is known that all are coordinates below `bound`.
  Formula checked_coordinates(Formula value, int loop, ExtentRef bound);

  void note_hypersparse_temporary() { plan_.has_hypersparse_temporary = true; }

  /// Starts the statement that writes this result.
  void begin(int result) { result_ = result; }

  /// Ends the statement by writing its result.
  void store(Formula value, const Loops& axes, Destination destination);

  /// Ends the statement by a triangular sweep over `x`, which must be its result. Throws
  /// StructureError unless the slots are as detail::Substitution requires.
  void substitute(int matrix, int inverse, int x, bool is_backward);

  [[nodiscard]] Plan finish() && { return std::move(plan_); }

  [[nodiscard]] const Slot& slot(int number) const { return plan_.slots[number]; }

  /// How a slot lies to the current statement's result.
  [[nodiscard]] Overlap overlap(int slot) const { return shapes_.overlap(result_, slot); }

  /// The loop over the rows of a value's first sparse operand, if that is CSR or CSC, or else -1.
  [[nodiscard]] int outermost_dense_loop(const Formula& value) const;

  /// Whether a schedule reads a sparse load in any reduction to a vector or a number.
  [[nodiscard]] bool is_scheduled_matrix(const Formula& load) const;

  /// Whether a schedule reduces a value to a number by one pass over an array of values.
  [[nodiscard]] bool is_one_array(const Formula& value) const;

  [[nodiscard]] bool is_argument(const Formula& load) const {
    return load.id < plan_.argument_count;
  }
  [[nodiscard]] double density(const Formula& load) const;

private:
  /// The slot of a sparse temporary, whose format is to follow from the order of the loops.
  static constexpr int undecided = -1;

  [[nodiscard]] Access access(const Formula& load) const;
  [[nodiscard]] bool reads_destination_elsewhere(const Formula& value, const Loops& axes) const;
  [[nodiscard]] bool tolerates_as_stored(const Formula& value, const Formula& load) const;

  int add_temporary(const TensorType& type, const Loops& axes);
  TensorType sparse_type(ElementType element, const Loops& axes, const Loops& order,
                         LevelKind outermost);

  Formula without_zeros(Formula value, const Loops& axes);
  Loops arrange(Formula& value, const Loops& axes, int slot);
  Formula reordered(const Formula& source, const Loops& order, bool dense_first);

  void write_dense(int slot, Formula value, const Loops& axes);
  void write_sparse(int slot, Formula value, const Loops& axes);
  void write_view(Formula value, const Loops& axes);
  Formula write_temporary(Formula value, const Loops& axes, const Loops& order);

  [[nodiscard]] bool kernel_copies(const Formula& load, const Loops& axes, int slot) const;
  void add_move(Step::Kind kind, int slot, const Loops& axes, const Formula& load);
  void add_kernel(int slot, Formula value, const Loops& axes, const Loops& order, Output output);

  // These are in schedule_forms.cpp.
  void store_obstacles(Formula& value, const Loops& axes);
  std::optional<Loops> order_by_width(Formula& value, const Loops& axes);
  void index_rows(Formula& value, const Loops& axes);
  bool fills(const Formula& load, int loop);
  bool goes_by_rows(const Formula& value, const Loops& axes, const Loops& order);
  bool keeps_blocks(Formula& value, const Loops& axes, const Loops& order, int slot);
  TensorType block_type(const Formula& value, const Loops& axes, const Loops& order);
  [[nodiscard]] bool keeps_any_order(const Formula& value, const Loops& axes, int slot) const;

  ShapeEnvironment& shapes_;
  bool has_schedules_;
  /// Whether the caller has marked the new result as one whose indices need not be sorted.
  bool accepts_any_order_ = false;
  Plan plan_;
  int result_ = 0;
};

} // namespace spardial::detail
