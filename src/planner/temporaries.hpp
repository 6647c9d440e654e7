// The passes that decide which values of a whole graph are stored.
#pragma once

#include <spardial/detail/graph_builder.hpp>

namespace spardial::detail {

/// Leaves out the nodes that no store needs.
TypedGraph remove_dead_values(const TypedGraph& graph);

/// Materializes each value that has several users, that a view or a formula needs in memory, or
/// that would make its user's statement large. Everything else is fused into its user. A dense
/// value that a few users only sample is fused into each of them.
TypedGraph materialize_shared_values(const TypedGraph& graph);

/// Removes the copy of a temporary into another of the same type, or into a fresh result. The
/// temporary is then computed in that result.
TypedGraph elide_copies(const TypedGraph& graph);

/// Whether a value has a place in memory of its own, and so ends the statements that read it.
bool is_in_memory(const Node& node);

} // namespace spardial::detail
