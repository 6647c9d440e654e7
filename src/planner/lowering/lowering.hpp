// From a graph's operations to steps in index notation. This fuses each operation into its user
// where that pays, and converts formats only where no order of the loops serves.
#pragma once

#include "planner/plan/shape_environment.hpp"

#include <spardial/detail/graph_builder.hpp>

namespace spardial::detail {

/// The plan has no guards yet. They are in `shapes`.
Plan lower_to_steps(const TypedGraph& graph, ShapeEnvironment& shapes, const PlanOptions& options);

} // namespace spardial::detail
