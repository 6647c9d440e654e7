// A destination that has the pattern of its next value already, as in every pass of a loop but the
// first, keeps its arrays.
#pragma once

#include "runtime/execute/frame.hpp"

namespace spardial::detail {

/// For a step whose result has its operand's pattern: whether it can write straight into the
/// destination, which no operand may then share memory with.
bool can_keep_arrays(const Plan& plan, const Step& step, const Frame& frame, Arguments arguments);

} // namespace spardial::detail
