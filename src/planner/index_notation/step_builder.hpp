// Turns a formula that fits one kernel into steps: the conversions that its operands need, the
// kernel, and the conversion of its result.
#pragma once

#include "planner/index_notation/loop_order.hpp"
#include "planner/plan.hpp"
#include "planner/shape_environment.hpp"

namespace spardial::detail {

/// Here a load's id is a slot, and loops have the numbers that ShapeEnvironment gave them.
class StepBuilder {
public:
  StepBuilder(const Assignment& assignment, ShapeEnvironment& shapes);

  [[nodiscard]] Formula load(int slot, Loops axes) const;

  /// Computes a value into a temporary with these axes, and returns the load of that.
  Formula materialize(Formula value, const Loops& axes);

  /// As materialize, but into a dense temporary, with 0 where the value is absent.
  Formula densified(Formula value, const Loops& axes);

  /// As materialize, but a load is left as it is.
  Formula stored(Formula value, const Loops& axes);

  /// A load of the same tensor with sorted, unique indices and no blocks.
  Formula cleaned(Formula load);

  /// The same integers, once it is known that the destination's type holds them.
  Formula checked(Formula value, const Loops& axes);

  void note_hypersparse_temporary() { plan_.has_hypersparse_temporary = true; }

  /// Ends the plan by writing the destination.
  Plan finish(Formula value, const Loops& axes, bool destination_exists);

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
};

/// Whether a value has just the pattern of its one sparse operand.
bool keeps_pattern(const Formula& value, const Loops& axes);

} // namespace spardial::detail
