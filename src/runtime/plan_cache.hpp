// The plans of a call site. A warm call on the CPU reads the site's list without a lock, so those
// plans are never freed. The rest, and any beyond that list's limit, are kept here while in use.
#pragma once

#include "runtime/compiled_plan.hpp"

#include <memory>
#include <mutex>
#include <vector>

namespace spardial::detail {

[[gnu::always_inline]] inline const CompiledPlan* find_listed_plan(const CallSite& site,
                                                                   Arguments arguments) {
  const CompiledPlan* known = site.plans.load(std::memory_order_acquire);
  while (known != nullptr && !known->plan.guards.hold(arguments)) {
    known = known->next.load(std::memory_order_acquire);
  }
  return known;
}

class PlanCache {
public:
  static PlanCache& of(CallSite& site);

  /// A plan outside the site's list whose guards hold, or null.
  std::shared_ptr<const CompiledPlan> find(const Backend& backend, Arguments arguments,
                                           bool scales_norm);

  /// Returns the plan to run, which is another thread's if that has just added one that serves. It
  /// may drop the plan that has been unused for longest, which is freed once nobody runs it.
  std::shared_ptr<const CompiledPlan> add(std::unique_ptr<CompiledPlan> plan,
                                          const Backend& backend, Arguments arguments);

  /// A program that walks through many widths gets one kernel for the rest, not a kernel for each.
  bool may_specialise_widths();

private:
  explicit PlanCache(CallSite& site) : site_(site) {}

  CallSite& site_;
  std::mutex mutex_;
  CompiledPlan* last_listed_ = nullptr;
  std::size_t listed_count_ = 0;
  /// The last used first.
  std::vector<std::shared_ptr<const CompiledPlan>> recent_;
  std::vector<std::int64_t> widths_;
};

} // namespace spardial::detail
