// A plan with its kernels.
#pragma once

#include "runtime/execute/launch.hpp"
#include "runtime/plan/plan.hpp"

#include <atomic>
#include <vector>

namespace spardial::detail {

struct CompiledPlan {
  /// Compiles the kernels that the process lacks.
  explicit CompiledPlan(Plan made);

  void run(Descriptor& destination, Arguments arguments) const;

  Plan plan;
  /// By step.
  std::vector<Launcher> launchers;
  /// One kernel with a dense result, whose tensors are just the call's arguments.
  bool is_direct = false;
  /// The call site's next plan.
  std::atomic<CompiledPlan*> next{nullptr};
};

} // namespace spardial::detail
