// Plans with their kernels on a device, and the way to one from an assignment.
#pragma once

#include "backend/device/context.hpp"
#include "planner/plan.hpp"

namespace spardial::detail {

/// Whose memory the user's tensors are in. Sorting entries into another format is the host's work,
/// so only the plans of its tensors may have such steps.
enum class Home : bool { host, device };

struct DevicePlan {
  /// Throws DeviceError if the plan has a step that needs the host, and may not.
  DevicePlan(Plan made, DeviceContext& device, Home home);

  /// `destination` is a DeviceDescriptor, unless its rank is 0. The caller holds the queue's lock.
  void run(DeviceQueue& queue, Descriptor& destination, Arguments arguments) const;

  Plan plan;
  DeviceContext& context;
  /// By step.
  std::vector<std::shared_ptr<const DeviceKernel>> kernels;
  /// One kernel with a dense result, whose tensors are just the call's arguments.
  bool is_direct = false;
};

/// Carries out an assignment whose tensors are DeviceDescriptors, but for those of rank 0. It
/// differs from the site's own at most in its destination.
void evaluate_on_queue(DeviceQueue& queue, CallSite& site, const Assignment& assignment, Home home,
                       Descriptor& destination, Arguments arguments);

} // namespace spardial::detail
