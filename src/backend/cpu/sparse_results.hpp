// Running a kernel whose result is sparse. The kernel never allocates: its entries are counted
// first, so the result is checked against its types and allocated once, at its exact size.
#pragma once

#include "backend/cpu/launch.hpp"
#include "backend/frame.hpp"

namespace spardial::detail {

/// Leaves the result in the step's first slot. If that is the destination's, it may have taken the
/// destination's arrays, and must be handed over.
void run_with_new_pattern(const Step& step, const Launcher& launcher, Frame& frame);

/// Gives the step's first slot a copy of the pattern of its sparse operand, and room for values.
/// A destination that has that pattern already may keep its arrays.
void adopt_operand_pattern(const Step& step, Frame& frame);

} // namespace spardial::detail
