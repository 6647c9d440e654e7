#include "runtime/small_plans.hpp"

#include "backend/cpu/launch.hpp"
#include "storage/owned_tensor.hpp"

#include <algorithm>
#include <array>
#include <new>

namespace spardial::detail {
namespace {

constexpr int max_stack_rank = 2;
constexpr std::size_t max_stack_temporaries = 8;
constexpr std::size_t max_stack_tensors = 64;
constexpr std::int64_t max_stack_bytes = 16384;

// A search's frontier of so many entries has its time in the kernels, and may not fit anyway.
constexpr std::int64_t max_vector_entries = 32;

bool is_sparse_vector(const TensorType& type) { return type.rank == 1 && type.is_list(); }

// No member is initialised, as a plan uses little of each.
class StackRun {
public:
  StackRun(const Plan& plan, Arguments arguments) : plan_(plan), arguments_(arguments) {} // NOLINT

  /// Gives the dense temporaries their values, and all their extents.
  bool lay_out() {
    for (int slot = plan_.argument_count; slot < std::ssize(plan_.slots); ++slot) {
      const Slot& temporary = plan_.slots[slot];
      Descriptor& head = temporaries_[slot - plan_.argument_count].start(temporary.type.rank);
      head.size = 1;
      for (int level = temporary.type.rank; level-- > 0;) {
        const int dimension = temporary.type.level(level).dimension;
        const std::int64_t extent = temporary.extents[dimension].read(arguments_);
        head.axis(dimension).extent = extent;
        head.axis(dimension).stride = head.size;
        head.size *= std::min(extent, max_stack_bytes + 1);
      }
      if (!temporary.type.is_list()) {
        head.values = take(head.size, temporary.type.element);
      }
    }
    return used_ <= max_stack_bytes;
  }

  bool run(const Step& step, const Launcher& launcher) {
    std::ranges::transform(step.slots, tensors_.begin(), [this](int slot) {
      return slot < plan_.argument_count ? arguments_[slot] : &temporary(slot);
    });
    if (step.statement().output == Output::dense) {
      launcher.run_all(tensors_.data());
      return true;
    }
    const int slot = step.slots[0];
    const TensorType& type = plan_.slots[slot].type;
    Temporary room;
    Descriptor& result = slot == 0 ? room.start(1) : temporary(slot);
    result.size = 0;
    result.axis(0).extent = plan_.slots[slot].extents[0].read(arguments_);
    tensors_[0] = &result;
    const std::int64_t bytes = launcher.scratch_bytes(tensors_.data());
    const auto scratch = bytes == 0 ? WorkArray<std::byte>() : WorkArray<std::byte>(bytes);
    launcher.kernel().symbolic(tensors_.data(), 0, 1, scratch.data(), &result.size);
    result.axis(0).indices = take(result.size, type.index);
    result.values = take(result.size, type.element);
    if (used_ > max_stack_bytes) {
      return false;
    }
    std::int64_t place = 0;
    launcher.kernel().run(tensors_.data(), 0, 1, scratch.data(), &place);
    if (slot == 0) {
      assign_sparse_vector(type, result, const_cast<Descriptor&>(*arguments_[0]));
    }
    return true;
  }

private:
  union Temporary {
    Temporary() {} // NOLINT(modernize-use-equals-default)

    // Clearing it whole would be a string instruction, which takes as long as a small kernel.
    Descriptor& start(int rank) {
      if (rank > 0) {
        new (tensor.axes.data()) Axis;
      }
      if (rank > 1) {
        new (&tensor.axes[1]) Axis;
      }
      return *new (&tensor.head) Descriptor;
    }

    RankedDescriptor<max_stack_rank> tensor;
  };

  Descriptor& temporary(int slot) { return temporaries_[slot - plan_.argument_count].tensor.head; }

  // What is taken beyond the end is never used.
  void* take(std::int64_t count, ElementType type) {
    void* const start = values_.data() + std::min(used_, max_stack_bytes);
    used_ += ((count * size_of(type)) + alignment - 1) / alignment * alignment;
    return start;
  }

  alignas(alignment) std::array<std::byte, max_stack_bytes> values_;
  std::array<Temporary, max_stack_temporaries> temporaries_;
  std::array<const Descriptor*, max_stack_tensors> tensors_;
  const Plan& plan_;
  Arguments arguments_;
  std::int64_t used_ = 0;
};

bool has_short_vectors(const Plan& plan, Arguments arguments) {
  for (int argument = plan.result_count; argument < plan.argument_count; ++argument) {
    if (is_sparse_vector(plan.slots[argument].type) &&
        arguments[argument]->size > max_vector_entries) {
      return false;
    }
  }
  return true;
}

} // namespace

StackUse stack_use_of(const Plan& plan) {
  const auto is_dense = [](const Step& step) { return step.statement().output == Output::dense; };
  const auto reads_sparse_vector = [&](const Step& step) {
    return std::any_of(step.slots.begin() + 1, step.slots.end(),
                       [&](int slot) { return is_sparse_vector(plan.slots[slot].type); });
  };
  const auto is_simple = [&](const Step& step) {
    return step.kind == Step::Kind::kernel && step.slots.size() <= max_stack_tensors &&
           (is_dense(step) ||
            (step.statement().output == Output::list && plan.result_count == 1 &&
             step.statement().result().type.rank == 1 && reads_sparse_vector(step)));
  };
  const auto temporaries = std::span(plan.slots).subspan(plan.argument_count);
  const auto is_small = [](const Slot& slot) { return slot.type.rank <= max_stack_rank; };
  if (!plan.unpacked.empty() || !std::ranges::all_of(plan.steps, is_simple) ||
      temporaries.size() > max_stack_temporaries || !std::ranges::all_of(temporaries, is_small)) {
    return StackUse::none;
  }
  return std::ranges::all_of(plan.steps, is_dense) ? StackUse::dense : StackUse::sparse_vectors;
}

bool run_on_stack(const Plan& plan, StackUse use, const Executables& kernels, Arguments arguments) {
  StackRun run(plan, arguments);
  bool fits = (use == StackUse::dense || has_short_vectors(plan, arguments)) && run.lay_out();
  for (std::size_t step = 0; fits && step < plan.steps.size(); ++step) {
    fits = run.run(plan.steps[step], static_cast<const Launcher&>(*kernels[step]));
  }
  return fits;
}

} // namespace spardial::detail
