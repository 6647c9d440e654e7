// The way in: find a plan whose guards hold, or make one. The first takes no lock.
#include "runtime/compiled_plan.hpp"
#include "runtime/host_operands.hpp"
#include "runtime/norm_check.hpp"
#include "runtime/planning.hpp"
#include "storage/owned_tensor.hpp"
#include "support/settings.hpp"

#include <spardial/device.hpp>

#include <memory>

namespace spardial::detail {
namespace {

bool may_specialise(const CallSite& site) {
  SpecialisedWidths widths;
  for (const CompiledPlan* known = site.plans.load(std::memory_order_acquire); known != nullptr;
       known = known->next.load(std::memory_order_acquire)) {
    widths.note(known->plan);
  }
  return widths.have_room();
}

// Nobody knows who is reading a site's list, so its plans are never freed. Einsum strings that are
// made at run time could fill it without end; plans beyond this number are kept only while in use.
constexpr int max_lasting_plans = 64;

RecentPlans* recent_plans(const CallSite& site) {
  for (const CompiledPlan* known = site.plans.load(std::memory_order_acquire); known != nullptr;
       known = known->next.load(std::memory_order_acquire)) {
    if (known->recent) {
      return known->recent.get();
    }
  }
  return nullptr;
}

// At the end, so that a call keeps meeting the plan that it met before. If another thread has just
// added one that serves, that is run instead.
void publish_and_run(CallSite& site, std::unique_ptr<CompiledPlan> made, Descriptor& destination,
                     Arguments arguments) {
  std::atomic<CompiledPlan*>* link = &site.plans;
  CompiledPlan* occupant = nullptr;
  for (int place = 1; place <= max_lasting_plans; ++place, link = &occupant->next) {
    if (place == max_lasting_plans) {
      made->recent = std::make_unique<RecentPlans>();
    }
    occupant = nullptr;
    if (link->compare_exchange_strong(occupant, made.get(), std::memory_order_acq_rel)) {
      made.release()->run(destination, arguments);
      return;
    }
    if (occupant->plan.guards.hold(arguments)) {
      occupant->run(destination, arguments);
      return;
    }
  }
  const std::shared_ptr<const CompiledPlan> shared = std::move(made);
  occupant->recent->add(shared);
  shared->run(destination, arguments);
}

void evaluate_resized(CallSite& site, Descriptor& destination, Arguments arguments,
                      const Shape& shape) {
  OwnedTensor result("assignment", site.assignment.types[0], as_point(shape), Source::heap);
  result.allocate_dense();
  std::vector<const Descriptor*> redirected(arguments, arguments + site.assignment.types.size());
  redirected[0] = &result.descriptor();
  evaluate_on(Device::cpu, site, result.descriptor(), redirected.data());
  result.swap_with(destination);
}

void evaluate_unplanned(CallSite& site, Descriptor& destination, Arguments arguments) {
  RecentPlans* recent = recent_plans(site);
  if (const auto known = recent == nullptr ? nullptr : recent->find(arguments)) {
    known->run(destination, arguments);
    return;
  }
  const Assignment& assignment = site.assignment;
  const Syntax expression = check_expression(assignment, arguments);
  if (needs_new_values(assignment, expression, destination)) {
    evaluate_resized(site, destination, arguments, expression.shape);
    return;
  }
  const auto compile = [&](const PlanOptions& options) {
    return std::make_unique<CompiledPlan>(make_plan(assignment, expression, arguments, options),
                                          site);
  };
  auto made = with_fallbacks({recent == nullptr && may_specialise(site)}, compile);
  made->record_rare_kernels(arguments);
  publish_and_run(site, std::move(made), destination, arguments);
}

[[gnu::always_inline]] inline const CompiledPlan* find_plan(const CallSite& site,
                                                            Arguments arguments) {
  const CompiledPlan* known = site.plans.load(std::memory_order_acquire);
  while (known != nullptr && !known->plan.guards.hold(arguments)) {
    known = known->next.load(std::memory_order_acquire);
  }
  return known;
}

// Apart from evaluate(), which then ends in a jump on every path.
[[gnu::noinline]] void run_direct_norm(const CompiledPlan& known, Descriptor& destination,
                                       Arguments arguments) {
  with_norm_check(
      destination, [&] { known.direct_norm(arguments, 0, 1, nullptr, nullptr); },
      [&] { known.run_scaled_norm(destination, arguments); });
}

} // namespace

[[gnu::noinline]] void evaluate_on(Device device, CallSite& site, Descriptor& destination,
                                   Arguments arguments) {
  if (device != Device::cpu) {
    evaluate_with_copies(device, site, destination, arguments);
  } else if (const CompiledPlan* known = find_plan(site, arguments)) {
    known->run(destination, arguments);
  } else {
    evaluate_unplanned(site, destination, arguments);
  }
}

// Under SPARDIAL_DEVICE a site gets no plans for the CPU, so a warm call need not ask.
void evaluate(CallSite& site, Descriptor& destination, Arguments arguments) {
  const CompiledPlan* known = find_plan(site, arguments);
  if (known == nullptr) {
    evaluate_on(settings().device, site, destination, arguments);
  } else if (!known->is_direct) {
    known->direct_norm != nullptr ? run_direct_norm(*known, destination, arguments)
                                  : known->run(destination, arguments);
  } else if (const Launcher& launcher = known->launchers[0];
             launcher.kernel().scratch.bytes == 0 &&
             launcher.work(arguments) < 2 * min_work_per_thread) {
    launcher.kernel().run(arguments, 0, launcher.rows(arguments), nullptr, nullptr);
  } else {
    launcher.run(launcher.kernel().run, arguments);
  }
}

} // namespace spardial::detail
