// A plan with its kernels.
#pragma once

#include "backend/cpu/launch.hpp"
#include "planner/plan.hpp"
#include "runtime/recent_plans.hpp"

#include <atomic>
#include <memory>
#include <vector>

namespace spardial::detail {

struct CompiledPlan {
  /// Compiles the kernels that the process lacks.
  CompiledPlan(Plan made, CallSite& own_site);

  void run(Descriptor& destination, Arguments arguments) const;

  void run_scaled_norm(Descriptor& destination, Arguments arguments) const;

  /// Compiles what only some values need, so that a recording has it too.
  void record_rare_kernels(Arguments arguments) const;

  Plan plan;
  CallSite& site;
  std::vector<std::shared_ptr<const Kernel>> kernels;
  /// By step.
  std::vector<Launcher> launchers;
  /// One kernel with a dense result, whose tensors are just the call's arguments.
  bool is_direct = false;
  /// Instead, the kernel of such a plan if it is a plain norm, whose result needs a check.
  KernelEntry direct_norm = nullptr;
  /// The call site's next plan.
  std::atomic<CompiledPlan*> next{nullptr};
  /// In the last plan that a site keeps for ever: those that it keeps for now.
  std::unique_ptr<RecentPlans> recent;

private:
  void run_steps(Descriptor& destination, Arguments arguments) const;
  [[nodiscard]] std::shared_ptr<const CompiledPlan> scaled_norm(Arguments arguments) const;

  /// Of a plain norm: the plans that scale its elements.
  mutable RecentPlans scaled_;
};

} // namespace spardial::detail
