// Running an assignment of the host's tensors on a device.
#pragma once

#include "planner/plan/plan.hpp"

#include <spardial/detail/device_kind.hpp>

namespace spardial::detail {

/// Copies the operands there and the result back. The device is not the CPU.
void evaluate_with_copies(Device device, CallSite& site, Arguments arguments);

/// The plan for a device, without one. The destination counts as a new tensor, unless it is also an
/// operand. With `as_copies`, the operands count as their copies on the device would: contiguous
/// and clean.
Plan plan_for_device(const Graph& graph, Arguments arguments, bool as_copies);

} // namespace spardial::detail
