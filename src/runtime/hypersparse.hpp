// A dense value along a hypersparse dimension, such as the row sums of a hypersparse matrix, is too
// large to store. So the operands are renumbered with short gaps between their entries, in the same
// order.
#pragma once

#include "planner/plan/plan.hpp"

namespace spardial::detail {

/// Carries out the assignment on renumbered operands. False, with nothing changed, where that would
/// give another result, or the result is hypersparse itself.
bool evaluate_renumbered(CallSite& site, const Plan& plan, Arguments arguments);

} // namespace spardial::detail
