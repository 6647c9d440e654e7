// Running a call site on a back end: find a plan whose guards hold, or make one.
#pragma once

#include "backend/backend.hpp"

#include <spardial/detail/graph_builder.hpp>

namespace spardial::detail {

/// Runs a graph with one store. It differs from the site's own at most in its destination.
void evaluate_with(const Backend& backend, CallSite& site, const Graph& graph, Arguments arguments);

/// Whether the dense destination of a store has another shape than its value, and may be given new
/// values. Throws if the destination cannot take the value.
bool needs_new_values(Value store, const Descriptor& destination);

/// Gives a plan's fresh dense results their values.
void allocate_fresh_results(const Plan& plan, Arguments arguments);

inline Point as_point(const Shape& shape) {
  Point extents{};
  std::ranges::copy(shape, extents.begin());
  return extents;
}

} // namespace spardial::detail
