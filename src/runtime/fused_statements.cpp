#include "runtime/fused_statements.hpp"

#include "backend/cpu/cpu_backend.hpp"
#include "cache/plugin.hpp"
#include "planner/passes.hpp"
#include "runtime/evaluate.hpp"
#include "runtime/plan_cache.hpp"
#include "support/settings.hpp"

#include <algorithm>

namespace spardial::detail {
namespace {

constexpr PlanOptions fusing{.specialises_widths = false, .fuses_statements = true};

// A statement that fails must do so in its turn, after those before it have taken effect.
bool fails_only_at_the_start(const Plan& plan) {
  return std::ranges::all_of(plan.steps, [](const Step& step) {
    return step.kind == Step::Kind::kernel && step.statement().output == Output::dense;
  });
}

bool gains(const Plan& plan) {
  const auto has_row_blocks = [](const Step& step) { return step.program.has_row_blocks(); };
  return fails_only_at_the_start(plan) && plan.unpacked.empty() &&
         !plan.has_hypersparse_temporary && std::ranges::any_of(plan.steps, has_row_blocks);
}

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
  std::unique_ptr<CompiledPlan> made;
  try {
    made = std::make_unique<CompiledPlan>(gains(*plan) ? *plan : without_steps(*plan),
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
  allocate_fresh_results(known.plan, arguments);
  known.run(cpu_backend(), arguments);
  return true;
}

} // namespace

std::optional<Plan> plan_fused(const Graph& graph, Arguments arguments) {
  std::optional<Plan> plan = plan_together(graph, arguments);
  return plan && gains(*plan) ? plan : std::nullopt;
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
