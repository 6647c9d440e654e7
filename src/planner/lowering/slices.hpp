// Slices, and assignments to them. A range is a window where the format allows.
#pragma once

#include "planner/lowering/lowerer.hpp"

namespace spardial::detail {

/// Without `has_windows`, as on a device, a range of a dense tensor is an offset in its index.
Formula lower_slice(Lowerer& lowerer, Value slice, const Loops& axes, Use use, bool has_windows);

Formula lower_insert(Lowerer& lowerer, Value insert, const Loops& axes, Use use);

} // namespace spardial::detail
