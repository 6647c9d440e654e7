// Running the statements of one call site as kernels with several results.
#pragma once

#include "planner/plan/plan.hpp"

#include <optional>

namespace spardial::detail {

/// The plan of a graph with one or more stores, if some of its kernels run block by block. There is
/// none where the statements must run one by one, as when one resizes its destination or fails.
std::optional<Plan> plan_fused(const Graph& graph, Arguments arguments);

/// Returns false, with nothing changed, where the statements must run one by one.
bool evaluate_fused(CallSite& site, Arguments arguments);

} // namespace spardial::detail
