// The planner. It needs no LLVM, so a program whose kernels are stored never loads that.
#pragma once

#include "planner/partition.hpp"
#include "planner/plan/plan.hpp"

namespace spardial::detail {

/// Divides a whole graph among call sites. It depends on the graph's structure alone.
Partition plan_parts(const TypedGraph& graph);

/// Plans the graph of one call site for these arguments. `arguments[0]` may be null, for a new
/// tensor. Any other dense destination, and any view, has the shape of its value. Arguments
/// without addresses, such as a recording's, come with their `overlaps`.
Plan make_plan(const TypedGraph& graph, Arguments arguments, const PlanOptions& options = {},
               const Overlaps& overlaps = {});

} // namespace spardial::detail
