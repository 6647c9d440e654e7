#include "runtime/plan_cache.hpp"

#include "support/fork_guard.hpp"

#include <algorithm>

namespace spardial::detail {
namespace {

// Einsum strings that are made at run time could fill a site without end.
constexpr std::size_t max_listed_plans = 64;
constexpr std::size_t max_recent_plans = 64;
constexpr std::size_t max_specialised_widths = 8;

std::shared_ptr<const CompiledPlan> unowned(const CompiledPlan* listed) {
  return {std::shared_ptr<void>(), listed};
}

} // namespace

PlanCache& PlanCache::of(CallSite& site) {
  PlanCache* known = site.cache.load(std::memory_order_acquire);
  if (known == nullptr) {
    std::unique_ptr<PlanCache> made(new PlanCache(site));
    if (site.cache.compare_exchange_strong(known, made.get(), std::memory_order_acq_rel)) {
      known = made.release();
    }
  }
  return *known;
}

std::shared_ptr<const CompiledPlan> PlanCache::find(const Backend& backend, Arguments arguments,
                                                    bool scales_norm) {
  const ForkGuard guard;
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(recent_, [&](const auto& known) {
    return known->context == backend.context() && known->scales_norm == scales_norm &&
           known->plan.guards.hold(arguments);
  });
  if (found == recent_.end()) {
    return nullptr;
  }
  std::rotate(recent_.begin(), found, found + 1);
  return recent_.front();
}

std::shared_ptr<const CompiledPlan> PlanCache::add(std::unique_ptr<CompiledPlan> plan,
                                                   const Backend& backend, Arguments arguments) {
  const ForkGuard guard;
  const std::lock_guard lock(mutex_);
  const std::int64_t width = plan->plan.specialised_width;
  if (width != dynamic_extent && std::ranges::find(widths_, width) == widths_.end()) {
    widths_.push_back(width);
  }
  if (backend.placement() == Placement::cpu && !plan->scales_norm &&
      listed_count_ < max_listed_plans) {
    if (const CompiledPlan* known = find_listed_plan(site_, arguments)) {
      return unowned(known);
    }
    // At the end, so that a call keeps meeting the plan that it met before.
    std::atomic<CompiledPlan*>& link = last_listed_ == nullptr ? site_.plans : last_listed_->next;
    link.store(last_listed_ = plan.release(), std::memory_order_release);
    ++listed_count_;
    return unowned(last_listed_);
  }
  recent_.resize(std::min(recent_.size(), max_recent_plans - 1));
  return *recent_.emplace(recent_.begin(), std::move(plan));
}

bool PlanCache::may_specialise_widths() {
  const ForkGuard guard;
  const std::lock_guard lock(mutex_);
  return widths_.size() < max_specialised_widths && listed_count_ < max_listed_plans;
}

} // namespace spardial::detail
