#include "runtime/compiled_plan.hpp"

#include "storage/narrowing.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace spardial::detail {
namespace {

void require_coordinates(std::span<const std::int64_t> coordinates, std::int64_t extent) {
  const auto wrong = std::ranges::find_if(coordinates, [extent](std::int64_t coordinate) {
    return coordinate < 0 || coordinate >= extent;
  });
  if (wrong != coordinates.end()) {
    throw ShapeError(fmt::format("slice: index {} is {}, but the extent is {}",
                                 wrong - coordinates.begin(), *wrong, extent));
  }
}

void check(const Backend& backend, Frame& frame, const Step& step) {
  const int slot = step.slots[0];
  WorkArray<std::byte> buffer;
  const void* values = backend.read(frame, slot, buffer);
  if (step.kind == Step::Kind::check_fit) {
    require_fit(values, frame[slot].size, frame.type(slot).element, frame.type(0).element);
  } else {
    require_coordinates(
        {static_cast<const std::int64_t*>(values), static_cast<std::size_t>(frame[slot].size)},
        step.bound.read(frame.arguments()));
  }
}

} // namespace

CompiledPlan::CompiledPlan(Plan made, const Backend& backend, const PlanOptions& options)
    : plan(std::move(made)), kernels(backend.load(plan)), context(backend.context()),
      scales_norm(options.scales_norm) {
  stack_use_ = backend.placement() == Placement::cpu ? stack_use_of(plan) : StackUse::none;
  if (stack_use_ == StackUse::dense && plan.steps.size() == 1 &&
      std::ranges::equal(plan.steps[0].slots, std::views::iota(0, plan.argument_count))) {
    only_kernel = static_cast<const Launcher*>(kernels[0].get());
    is_direct = !plan.is_unscaled_norm && plan.fresh_results.empty();
  }
}

void CompiledPlan::run(const Backend& backend, Arguments arguments) const {
  if (only_kernel != nullptr) {
    only_kernel->run_all(arguments);
  } else if (stack_use_ == StackUse::none || !run_on_stack(plan, stack_use_, kernels, arguments)) {
    walk_steps(backend, arguments);
  }
}

void CompiledPlan::walk_steps(const Backend& backend, Arguments arguments) const {
  const std::unique_lock lock = backend.lock();
  Frame frame(plan, arguments);
  for (std::size_t position = 0; position < plan.steps.size(); ++position) {
    const std::size_t first = position;
    while (plan.steps[position].joins_next) {
      ++position;
    }
    const Step& step = plan.steps[position];
    if (step.is_check()) {
      check(backend, frame, step);
    } else if (step.kind != Step::Kind::kernel) {
      backend.copy(frame, step);
    } else {
      const std::size_t count = position + 1 - first;
      backend.allocate(frame, step);
      backend.launch(frame, std::span(plan.steps).subspan(first, count),
                     std::span(kernels).subspan(first, count));
    }
    for (int slot = plan.argument_count; slot < std::ssize(plan.slots); ++slot) {
      if (plan.slots[slot].last_use == static_cast<int>(position)) {
        backend.release(frame, slot);
      }
    }
  }
  backend.hand_over(frame);
}

} // namespace spardial::detail
