// A plan with its kernels.
#pragma once

#include "runtime/execute/launch.hpp"
#include "runtime/execute/recent_plans.hpp"
#include "runtime/plan/plan.hpp"

#include <atomic>
#include <memory>
#include <vector>

namespace spardial::detail {

struct CompiledPlan {
  /// Compiles the kernels that the process lacks.
  explicit CompiledPlan(Plan made);

  void run(Descriptor& destination, Arguments arguments) const;

  Plan plan;
  std::vector<std::shared_ptr<const Kernel>> kernels;
  /// By step.
  std::vector<Launcher> launchers;
  /// One kernel with a dense result, whose tensors are just the call's arguments.
  bool is_direct = false;
  /// The call site's next plan.
  std::atomic<CompiledPlan*> next{nullptr};
  /// In the last plan that a site keeps for ever: those that it keeps for now.
  std::unique_ptr<RecentPlans> recent;
};

} // namespace spardial::detail
