// Moves slices down to the operands, so that only what they keep is computed.
#pragma once

#include "planner/plan/shape_environment.hpp"

namespace spardial::detail {

TypedGraph push_slices(const TypedGraph& graph, ShapeEnvironment& shapes);

/// Has row_top_k take a panel of rows at a time, where its input has a product that its kernel
/// cannot multiply itself.
TypedGraph slice_into_panels(const TypedGraph& graph, ShapeEnvironment& shapes);

} // namespace spardial::detail
