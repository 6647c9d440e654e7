#include "runtime/fused_statements.hpp"

#include "backend/cpu/cpu_backend.hpp"
#include "cache/plugin.hpp"
#include "planner/fuse_statements.hpp"
#include "planner/passes.hpp"
#include "recording/recorder.hpp"
#include "runtime/evaluate.hpp"
#include "runtime/plan_cache.hpp"
#include "support/settings.hpp"

namespace spardial::detail {
namespace {

constexpr PlanOptions fusing{.specialises_widths = false, .fuses_statements = true};

// A plan without steps remembers that, under its guards, the statements run one by one.
Plan without_steps(const Plan& plan) {
  Plan refusal;
  refusal.guards = plan.guards;
  return refusal;
}

// There is none where a statement resizes its destination, or reports an error.
std::optional<Plan> plan_together(const Graph& graph, Arguments arguments) try {
  const TypedGraph typed(graph, arguments);
  for (int id = 0; id < typed.size(); ++id) {
    const Value value = typed[id];
    if (value.is(Operation::store) && needs_new_values(value, *arguments[value.node().parameter])) {
      return std::nullopt;
    }
  }
  return make_plan(typed, arguments, fusing);
} catch (const Error&) {
  return std::nullopt;
}

std::shared_ptr<const CompiledPlan> compile_fused(CallSite& site, Arguments arguments) {
  const std::optional<Plan> plan = plan_together(site.graph, arguments);
  if (!plan) {
    return nullptr;
  }
  if (gains_by_fusion(*plan)) {
    record(site.graph, arguments, fusing);
  }
  std::unique_ptr<CompiledPlan> made;
  try {
    made = std::make_unique<CompiledPlan>(gains_by_fusion(*plan) ? *plan : without_steps(*plan),
                                          cpu_backend(), fusing);
  } catch (const NoCompiler&) {
    // The library's own kernels, or a list's, may serve each statement.
    made = std::make_unique<CompiledPlan>(without_steps(*plan), cpu_backend(), fusing);
  }
  return PlanCache::of(site).add(std::move(made), cpu_backend(), arguments);
}

bool run_fused(const CompiledPlan& known, Arguments arguments) {
  if (known.plan.steps.empty()) {
    return false;
  }
  if (!known.plan.fresh_results.empty()) {
    allocate_fresh_results(known.plan, arguments);
  }
  known.run(cpu_backend(), arguments);
  return true;
}

} // namespace

std::optional<Plan> plan_fused(const Graph& graph, Arguments arguments) {
  std::optional<Plan> plan = plan_together(graph, arguments);
  return plan && gains_by_fusion(*plan) ? plan : std::nullopt;
}

bool evaluate_fused(CallSite& site, Arguments arguments) {
  if (const CompiledPlan* listed = find_listed_plan(site, arguments)) {
    return run_fused(*listed, arguments);
  }
  if (settings().device != Device::cpu) {
    return false;
  }
  std::shared_ptr<const CompiledPlan> known =
      PlanCache::of(site).find(cpu_backend(), arguments, false);
  known = known ? known : compile_fused(site, arguments);
  return known && run_fused(*known, arguments);
}

} // namespace spardial::detail
