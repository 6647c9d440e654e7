#include "runtime/compiled_plan.hpp"

#include "backend/cpu/pipeline.hpp"
#include "backend/cpu/sparse_results.hpp"
#include "backend/reoriented.hpp"
#include "cache/kernel_cache.hpp"
#include "runtime/hypersparse.hpp"
#include "runtime/norm_check.hpp"
#include "storage/narrowing.hpp"
#include "storage/pack.hpp"
#include "support/settings.hpp"

#include <algorithm>
#include <ranges>
#include <tuple>

namespace spardial::detail {
namespace {

void order(const Step& step, const TensorType& type, Frame& frame) {
  const Descriptor& view = frame[step.slots[1]];
  if (is_ordered(type, view)) {
    frame.alias(step.slots[0], step.slots[1]);
    return;
  }
  OwnedTensor& copy = frame.hold(step.slots[0], repack("assignment", type, view, type));
  if (view.layout.windowed) {
    // The kernels were compiled for the view's layout.
    const std::int64_t segments = level_extent(type.level(0), view);
    const IntegerReader offsets(copy.descriptor().axis(1).offsets, type.offset);
    const IntegerWriter counts = copy.allocate_counts(1, segments);
    for (std::int64_t segment = 0; segment < segments; ++segment) {
      counts.set(segment, offsets[segment + 1] - offsets[segment]);
    }
    copy.descriptor().layout.windowed = true;
  }
}

void move_entries(const Plan& plan, const Step& step, Frame& frame, Descriptor& destination) {
  const TensorType& type = plan.slots[step.slots[0]].type;
  if (step.kind == Step::Kind::order) {
    order(step, type, frame);
    return;
  }
  const Reoriented source(step, plan.slots[step.slots[1]].type, frame[step.slots[1]]);
  if (step.kind == Step::Kind::convert) {
    frame.hold(step.slots[0], repack("conversion", source.type, source.tensor.head, type));
  } else {
    require_ordered(type, destination);
    fit_into_pattern(source.type, source.tensor.head, type, destination);
  }
}

void check_integers(const Plan& plan, int slot, const Descriptor& tensor) {
  const TensorType& type = plan.slots[slot].type;
  require_fit(ValueArray(tensor.values, type.element)[values_before(type, tensor, 0)], tensor.size,
              type.element, plan.slots[0].type.element);
}

// For a result whose size is known before its kernel runs.
void prepare_result(const Plan& plan, const Step& step, Frame& frame, Arguments arguments) {
  const int slot = step.slots[0];
  if (step.program.output == Output::shared_pattern && plan.slots[slot].pattern_owner < 0) {
    adopt_operand_pattern(plan, step, frame, arguments);
  } else if (slot != 0) {
    frame.allocate_values(slot);
  }
}

} // namespace

CompiledPlan::CompiledPlan(Plan made, CallSite& own_site) : plan(std::move(made)), site(own_site) {
  for (const Step& step : plan.steps) {
    launchers.push_back(
        step.kind == Step::Kind::kernel
            ? Launcher(step.program, *kernels.emplace_back(kernel_for(step.program)))
            : Launcher());
  }
  const Step& only = plan.steps.front();
  const bool is_one_kernel =
      plan.steps.size() == 1 && plan.unpacked.empty() && !plan.slots[0].type.is_sparse() &&
      std::ranges::equal(only.slots, std::views::iota(0, plan.argument_count));
  is_direct = is_one_kernel && !plan.is_unscaled_norm;
  if (is_one_kernel && plan.is_unscaled_norm && kernels[0]->scratch.bytes == 0) {
    direct_norm = kernels[0]->run;
  }
}

std::shared_ptr<const CompiledPlan> CompiledPlan::scaled_norm(Arguments arguments) const {
  std::shared_ptr<const CompiledPlan> known = scaled_.find(arguments);
  if (!known) {
    const Syntax expression = check_expression(site.assignment, arguments);
    known = std::make_shared<const CompiledPlan>(
        make_plan(site.assignment, expression, arguments,
                  {.specialises_widths = false, .scales_norm = true}),
        site);
    scaled_.add(known);
  }
  return known;
}

void CompiledPlan::record_rare_kernels(Arguments arguments) const {
  if (plan.is_unscaled_norm && !settings().recording.empty()) {
    std::ignore = scaled_norm(arguments);
  }
}

void CompiledPlan::run(Descriptor& destination, Arguments arguments) const {
  if (plan.has_hypersparse_temporary && evaluate_renumbered(site, plan, destination, arguments)) {
    return;
  }
  if (plan.is_unscaled_norm) {
    with_norm_check(
        destination, [&] { run_steps(destination, arguments); },
        [&] { run_scaled_norm(destination, arguments); });
  } else {
    run_steps(destination, arguments);
  }
}

void CompiledPlan::run_scaled_norm(Descriptor& destination, Arguments arguments) const {
  scaled_norm(arguments)->run_steps(destination, arguments);
}

void CompiledPlan::run_steps(Descriptor& destination, Arguments arguments) const {
  Frame frame(plan, arguments);
  for (int position = 0; position < std::ssize(plan.steps); ++position) {
    const int first = position;
    while (plan.steps[position].joins_next) {
      ++position;
    }
    const Step& step = plan.steps[position];
    const Launcher& launcher = launchers[position];
    if (step.kind == Step::Kind::check) {
      check_integers(plan, step.slots[0], frame[step.slots[0]]);
    } else if (step.kind != Step::Kind::kernel) {
      move_entries(plan, step, frame, destination);
    } else if (counts_first(step.program.output)) {
      run_with_new_pattern(plan, step, launcher, frame, destination);
    } else if (step.program.output == Output::given_pattern) {
      run_with_given_pattern(step, launcher, frame, destination);
    } else {
      prepare_result(plan, step, frame, arguments);
      if (first < position) {
        run_pipeline(*this, first, position, frame);
      } else {
        launcher.run(launcher.kernel().run, frame.tensors_of(step));
      }
    }
    frame.release_after(position);
  }
  frame.hand_over(destination);
}

} // namespace spardial::detail
