#include "runtime/small_plans.hpp"

#include "backend/cpu/launch.hpp"

#include <algorithm>
#include <array>
#include <memory>

namespace spardial::detail {
namespace {

constexpr int max_stack_rank = 2;
constexpr std::size_t max_stack_temporaries = 8;
constexpr std::size_t max_stack_tensors = 64;
constexpr std::int64_t max_stack_bytes = 8192;

union Temporary {
  // Not defaulted, since that would clear those that the plan does not use.
  Temporary() {} // NOLINT(modernize-use-equals-default)
  RankedDescriptor<max_stack_rank> tensor;
};

} // namespace

bool may_run_on_stack(const Plan& plan) {
  const auto is_simple = [](const Step& step) {
    return step.kind == Step::Kind::kernel && step.statement().output == Output::dense &&
           step.slots.size() <= max_stack_tensors;
  };
  const auto temporaries = std::span(plan.slots).subspan(plan.argument_count);
  return plan.unpacked.empty() && std::ranges::all_of(plan.steps, is_simple) &&
         temporaries.size() <= max_stack_temporaries &&
         std::ranges::all_of(temporaries,
                             [](const Slot& slot) { return slot.type.rank <= max_stack_rank; });
}

bool run_on_stack(const Plan& plan, const Executables& kernels, Arguments arguments) {
  alignas(alignment) std::array<std::byte, max_stack_bytes> values;
  std::array<Temporary, max_stack_temporaries> temporaries;
  std::int64_t used = 0;
  for (int slot = plan.argument_count; slot < std::ssize(plan.slots); ++slot) {
    const Slot& temporary = plan.slots[slot];
    auto& [head, axes] = *std::construct_at(&temporaries[slot - plan.argument_count].tensor);
    head.values = values.data() + used;
    head.size = 1;
    for (int level = temporary.type.rank; level-- > 0;) {
      const int dimension = temporary.type.level(level).dimension;
      const std::int64_t extent = temporary.extents[dimension].read(arguments);
      axes[dimension].extent = extent;
      axes[dimension].stride = head.size;
      head.size *= std::min(extent, max_stack_bytes + 1);
    }
    used += (head.size * size_of(temporary.type.element) + alignment - 1) / alignment * alignment;
    if (used > max_stack_bytes) {
      return false;
    }
  }
  std::array<const Descriptor*, max_stack_tensors> tensors;
  const auto tensor_of = [&](int slot) {
    return slot < plan.argument_count ? arguments[slot]
                                      : &temporaries[slot - plan.argument_count].tensor.head;
  };
  for (std::size_t step = 0; step < plan.steps.size(); ++step) {
    std::ranges::transform(plan.steps[step].slots, tensors.begin(), tensor_of);
    static_cast<const Launcher&>(*kernels[step]).run_all(tensors.data());
  }
  return true;
}

} // namespace spardial::detail
