// The way in: find a plan whose guards hold, or make one. The first takes no lock.
#include "runtime/execute/compiled_plan.hpp"
#include "runtime/settings.hpp"
#include "runtime/storage/owned_tensor.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <memory>

namespace spardial::detail {
namespace {

// A program that walks through many widths gets one kernel for the rest, not a kernel for each.
constexpr int most_widths_per_site = 8;

bool may_specialise(const CallSite& site) {
  std::vector<std::int64_t> widths;
  for (const CompiledPlan* known = site.plans.load(std::memory_order_acquire); known != nullptr;
       known = known->next.load(std::memory_order_acquire)) {
    const std::int64_t width = known->plan.specialised_width;
    if (width != dynamic_extent && std::ranges::find(widths, width) == widths.end()) {
      widths.push_back(width);
    }
  }
  return std::ssize(widths) < most_widths_per_site;
}

// Nobody knows who is reading a site's list, so its plans are never freed. Einsum strings that are
// made at run time could fill it without end; plans beyond this number are kept only while in use.
constexpr int most_lasting_plans = 64;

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
  for (int place = 1; place <= most_lasting_plans; ++place, link = &occupant->next) {
    if (place == most_lasting_plans) {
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
  Point extents{};
  std::ranges::copy(shape, extents.begin());
  OwnedTensor result("assignment", site.assignment.types[0], extents, Source::heap);
  result.allocate_dense();
  std::vector<const Descriptor*> redirected(arguments, arguments + site.assignment.types.size());
  redirected[0] = &result.descriptor();
  evaluate(site, result.descriptor(), redirected.data());
  result.swap_with(destination);
}

// Whether a width gets kernels of its own depends on the calls before, which a bundle cannot
// foresee. So without a compiler, either kind will do.
std::unique_ptr<CompiledPlan> compile_plan(const Assignment& assignment, const Syntax& expression,
                                           Arguments arguments, bool specialise) {
  std::exception_ptr first_error;
  for (const bool with_width : {specialise, !specialise}) {
    try {
      return std::make_unique<CompiledPlan>(
          make_plan(assignment, expression, arguments, with_width));
    } catch (const CompileError&) {
      if (settings().jit) {
        throw;
      }
      first_error = first_error ? first_error : std::current_exception();
    }
  }
  std::rethrow_exception(first_error);
}

[[gnu::noinline]] void evaluate_unplanned(CallSite& site, Descriptor& destination,
                                          Arguments arguments) {
  RecentPlans* recent = recent_plans(site);
  if (const auto known = recent == nullptr ? nullptr : recent->find(arguments)) {
    known->run(destination, arguments);
    return;
  }
  const Assignment& assignment = site.assignment;
  const TensorType& type = assignment.types[0];
  const Syntax expression = check_expression(assignment, arguments);
  const Point extents = extents_of(type, destination);
  if (!std::ranges::equal(expression.shape, first_of(extents, type.rank))) {
    if (!assignment.owns_destination) {
      throw ShapeError(fmt::format(
          "assignment: the result has shape {}, but the view has {}, and a view cannot be resized",
          describe_extents(expression.shape), describe_extents(first_of(extents, type.rank))));
    }
    if (!type.is_sparse()) {
      evaluate_resized(site, destination, arguments, expression.shape);
      return;
    }
  }
  if (!type.is_sparse() && destination.layout.has_repeats) {
    throw StructureError(fmt::format(
        "assignment: with strides of {}, elements of the destination share their memory",
        type.rank == 1
            ? "0"
            : fmt::format("{} and {}", destination.axis(0).stride, destination.axis(1).stride)));
  }
  const bool specialise = recent == nullptr && may_specialise(site);
  publish_and_run(site, compile_plan(assignment, expression, arguments, specialise), destination,
                  arguments);
}

} // namespace

void evaluate(CallSite& site, Descriptor& destination, Arguments arguments) {
  const CompiledPlan* known = site.plans.load(std::memory_order_acquire);
  while (known != nullptr && !known->plan.guards.hold(arguments)) {
    known = known->next.load(std::memory_order_acquire);
  }
  if (known == nullptr) {
    evaluate_unplanned(site, destination, arguments);
  } else if (!known->is_direct) {
    known->run(destination, arguments);
  } else if (const Launcher& launcher = known->launchers[0];
             launcher.kernel().scratch.bytes == 0 &&
             launcher.work(arguments) < 2 * least_work_per_thread) {
    launcher.kernel().run(arguments, 0, launcher.rows(arguments), nullptr, nullptr);
  } else {
    launcher.run(launcher.kernel().run, arguments);
  }
}

} // namespace spardial::detail
