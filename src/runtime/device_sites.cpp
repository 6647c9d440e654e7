// A call site's plans for devices: find one whose guards hold, or make one.
#include "backend/device/device_arrays.hpp"
#include "backend/device/device_plan.hpp"
#include "runtime/norm_check.hpp"
#include "runtime/planning.hpp"
#include "support/settings.hpp"

#include <algorithm>

namespace spardial::detail {

/// A lock costs little beside a launch.
class DevicePlans {
public:
  std::shared_ptr<const DevicePlan> find(const DeviceContext& context, Arguments arguments,
                                         bool scales_norm) {
    const std::lock_guard lock(mutex_);
    Plans& plans = scales_norm ? scaled_norms_ : plans_;
    const auto found = std::ranges::find_if(plans, [&](const auto& known) {
      return &known->context == &context && known->plan.guards.hold(arguments);
    });
    if (found == plans.end()) {
      return nullptr;
    }
    std::rotate(plans.begin(), found, found + 1);
    return plans.front();
  }

  void add(std::shared_ptr<const DevicePlan> made, bool scales_norm) {
    const std::lock_guard lock(mutex_);
    Plans& plans = scales_norm ? scaled_norms_ : plans_;
    widths_.note(made->plan);
    plans.insert(plans.begin(), std::move(made));
    plans.resize(std::min(plans.size(), max_plans));
  }

  bool may_specialise() {
    const std::lock_guard lock(mutex_);
    return widths_.have_room();
  }

private:
  /// The last used first.
  using Plans = std::vector<std::shared_ptr<const DevicePlan>>;

  static constexpr std::size_t max_plans = 64;

  std::mutex mutex_;
  Plans plans_;
  Plans scaled_norms_;
  SpecialisedWidths widths_;
};

namespace {

DevicePlans& plans_of(CallSite& site) {
  DevicePlans* known = site.device_plans.load(std::memory_order_acquire);
  if (known == nullptr) {
    auto made = std::make_unique<DevicePlans>();
    if (site.device_plans.compare_exchange_strong(known, made.get(), std::memory_order_acq_rel)) {
      known = made.release();
    }
  }
  return *known;
}

void evaluate_resized(DeviceQueue& queue, CallSite& site, const Assignment& assignment, Home home,
                      Descriptor& destination, Arguments arguments, const Shape& shape) {
  DeviceDescriptor result = blank_tensor(assignment.types[0], as_point(shape));
  {
    const std::lock_guard lock(queue.lock());
    give_dense_values(queue, assignment.types[0], result);
  }
  std::vector<const Descriptor*> redirected(arguments, arguments + assignment.types.size());
  redirected[0] = &result.head;
  evaluate_on_queue(queue, site, assignment, home, result.head, redirected.data());
  std::swap(result, const_cast<DeviceDescriptor&>(on_device(destination)));
}

} // namespace

void evaluate_on_queue(DeviceQueue& queue, CallSite& site, const Assignment& assignment, Home home,
                       Descriptor& destination, Arguments arguments) {
  DevicePlans& plans = plans_of(site);
  const auto compile = [&](const Syntax& expression, const PlanOptions& options) {
    return std::make_shared<const DevicePlan>(make_plan(assignment, expression, arguments, options),
                                              queue.context(), home);
  };
  const auto scaled_norm = [&] {
    std::shared_ptr<const DevicePlan> known = plans.find(queue.context(), arguments, true);
    if (!known) {
      known = compile(
          check_expression(assignment, arguments),
          {.specialises_widths = false, .placement = Placement::device, .scales_norm = true});
      plans.add(known, true);
    }
    return known;
  };
  const auto run = [&](const DevicePlan& plan) {
    const std::lock_guard lock(queue.lock());
    plan.run(queue, destination, arguments);
  };

  std::shared_ptr<const DevicePlan> known = plans.find(queue.context(), arguments, false);
  if (!known) {
    const Syntax expression = check_expression(assignment, arguments);
    if (needs_new_values(assignment, expression, destination)) {
      evaluate_resized(queue, site, assignment, home, destination, arguments, expression.shape);
      return;
    }
    known =
        with_fallbacks({plans.may_specialise(), Placement::device},
                       [&](const PlanOptions& options) { return compile(expression, options); });
    plans.add(known, false);
    if (known->plan.is_unscaled_norm && !settings().recording.empty()) {
      scaled_norm();
    }
  }
  if (known->plan.is_unscaled_norm) {
    with_norm_check(destination, [&] { run(*known); }, [&] { run(*scaled_norm()); });
  } else {
    run(*known);
  }
}

} // namespace spardial::detail
