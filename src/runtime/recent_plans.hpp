// The plans of a call site that has had too many to keep them all. They cost a lock to find.
#pragma once

#include <spardial/detail/assignment.hpp>

#include <memory>
#include <mutex>
#include <vector>

namespace spardial::detail {

class RecentPlans {
public:
  /// One whose guards hold, or null.
  std::shared_ptr<const CompiledPlan> find(Arguments arguments);

  /// May drop the plan that has been unused for longest, which is freed once nobody runs it.
  void add(std::shared_ptr<const CompiledPlan> plan);

private:
  std::mutex mutex_;
  /// The last used first.
  std::vector<std::shared_ptr<const CompiledPlan>> plans_;
};

} // namespace spardial::detail
