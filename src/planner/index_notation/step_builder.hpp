// Turns a formula that fits one kernel into steps: the conversions that its operands need, the
// kernel, and the conversion of its result.
#pragma once

#include "planner/index_notation/loop_order.hpp"
#include "planner/plan/plan.hpp"
#include "planner/plan/shape_environment.hpp"

namespace spardial::detail {

/// Here a load's id is a slot, and loops have the numbers that ShapeEnvironment gave them.
class StepBuilder {
public:
  StepBuilder(const Graph& graph, ShapeEnvironment& shapes);

  [[nodiscard]] Formula load(int slot, Loops axes) const;

  /// Computes a value into a temporary with these axes, and returns the load of that.
  Formula materialize(Formula value, const Loops& axes);

  /// As materialize, but into a dense temporary, with 0 where the value is absent.
  Formula densified(Formula value, const Loops& axes);

  /// As materialize, but a load is left as it is.
  Formula stored(Formula value, const Loops& axes);

  /// A load of the same tensor with sorted, unique indices and no blocks.
  Formula cleaned(Formula load);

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

  [[nodiscard]] bool is_argument(const Formula& load) const {
    return load.id < plan_.argument_count;
  }
  [[nodiscard]] double density(const Formula& load) const;

private:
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

  void add_move(Step::Kind kind, int slot, const Loops& axes, const Formula& load);
  void add_kernel(int slot, Formula value, const Loops& axes, const Loops& order, Output output);

  ShapeEnvironment& shapes_;
  Plan plan_;
  int result_ = 0;
};

} // namespace spardial::detail
