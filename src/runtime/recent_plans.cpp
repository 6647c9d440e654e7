#include "runtime/recent_plans.hpp"

#include "runtime/compiled_plan.hpp"
#include "support/fork_guard.hpp"

namespace spardial::detail {

constexpr std::size_t max_recent_plans = 64;

std::shared_ptr<const CompiledPlan> RecentPlans::find(Arguments arguments) {
  const ForkGuard guard;
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(
      plans_, [&](const auto& known) { return known->plan.guards.hold(arguments); });
  if (found == plans_.end()) {
    return nullptr;
  }
  std::rotate(plans_.begin(), found, found + 1);
  return plans_.front();
}

void RecentPlans::add(std::shared_ptr<const CompiledPlan> plan) {
  const ForkGuard guard;
  const std::lock_guard lock(mutex_);
  plans_.resize(std::min(plans_.size(), max_recent_plans - 1));
  plans_.insert(plans_.begin(), std::move(plan));
}

} // namespace spardial::detail
