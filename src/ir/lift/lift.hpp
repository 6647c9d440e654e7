// Lifting is the inverse of the planner's lowering: it turns a statement in index notation into
// operations of a graph, which the planner can then plan anew.
#pragma once

#include "ir/lift/bound_graph.hpp"
#include "ir/statement.hpp"

#include <optional>

namespace spardial::detail {

/// Several operations lower to a sum over loops, and each has its own rule for integers.
enum class SumSpelling : std::uint8_t {
  /// A product, a dot or a sum of rows or columns where the loops suit one, and else an einsum.
  specific,
  /// An einsum. This is only for a statement whose value goes straight to a store.
  einsum,
  /// A reduce of the terms.
  reduce,
};

/// Adds the statement's value to a graph, and returns its node, which has the result's dimensions.
/// `tensors` has the node of each of the statement's tensors but the result, whose place is unused.
/// `extents` has that of each loop. Throws StructureError for a formula that no operations state,
/// and what TypedGraph::add does.
int lift(const Statement& statement, std::span<const int> tensors, const Shape& extents,
         BoundGraph& graph, SumSpelling spelling = SumSpelling::specific);

/// A coordinate that is a loop's plus a number, or only a number.
struct LoopOffset {
  int loop = no_loop;
  std::int64_t distance = 0;
};

std::optional<LoopOffset> as_offset(const Formula& coordinate);

} // namespace spardial::detail
