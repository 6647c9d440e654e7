// What a finished list of steps implies for its temporaries.
#pragma once

#include "planner/plan/plan.hpp"

namespace spardial::detail {

/// A temporary lives until its last reader, or that of a temporary that shares its pattern.
void find_last_uses(Plan& plan);

/// Marks the temporaries whose entries all end up in the result, so that one too large for the
/// result's offsets is refused before it is allocated.
void find_parts_of_result(Plan& plan);

} // namespace spardial::detail
