// The order of a kernel's loops.
#pragma once

#include "ir/statement.hpp"
#include "planner/plan/shape_environment.hpp"

#include <vector>

namespace spardial::detail {

/// A kernel to be, in the plan's loop numbers.
struct LoopNest {
  Loops loops;
  Loops result_loops;
  bool sparse_result = false;
  /// The result's level order, if a sparse destination has set one.
  Loops preferred_order;
  /// The reduction's loops must be the innermost.
  bool reduces_last = false;
  std::vector<Access> sparse;
  /// A dense result among them.
  std::vector<Access> dense;
};

/// The order with the best asymptotic cost, then the fewest conversions, then the best strides.
Loops choose_loop_order(const LoopNest& nest, ShapeEnvironment& shapes);

/// Whether, in this order, another operand chooses which segments of an operand are visited, so
/// that its outermost level must be dense for them to be found without a scan.
bool needs_random_access(const LoopNest& nest, std::size_t operand, const Loops& order,
                         ShapeEnvironment& shapes);

/// Whether a sparse operand must be converted before it can be walked in this order.
bool needs_conversion(const LoopNest& nest, std::size_t operand, const Loops& order,
                      ShapeEnvironment& shapes);

} // namespace spardial::detail
