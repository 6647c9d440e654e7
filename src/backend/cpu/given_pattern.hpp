// Running a kernel that writes values into a pattern of the user's.
#pragma once

#include "backend/cpu/launch.hpp"
#include "backend/frame.hpp"

namespace spardial::detail {

/// Writes the values of a view. Throws StructureError, before writing, if it lacks an entry.
void run_with_given_pattern(const Step& step, const Launcher& launcher, Frame& frame);

/// Throws StructureError if a view that is to be written has unsorted or repeated indices.
void require_ordered(const TensorType& type, const Descriptor& view);

} // namespace spardial::detail
