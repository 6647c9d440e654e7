// Guards that imply that the shapes of a graph agree. Lowering leaves such guards for what it
// reads, but slices and structured products read only parts.
#pragma once

#include "planner/plan/shape_environment.hpp"

namespace spardial::detail {

/// A rough count of a value's entries.
Extent entries_of(Value value);

/// Also tells the environment of the entries that identities and Kronecker products have. It does
/// nothing for a graph without slices and structures.
void guard_shapes(const TypedGraph& graph, ShapeEnvironment& shapes);

} // namespace spardial::detail
