#include "backend/device/device_plan.hpp"

#include "backend/device/device_arrays.hpp"
#include "backend/reoriented.hpp"
#include "storage/narrowing.hpp"
#include "storage/pack.hpp"

#include <spardial/error.hpp>

#include <algorithm>
#include <complex>
#include <ranges>

namespace spardial::detail {
namespace {

int pattern_source(const Plan& plan, const Step& step) {
  return *std::find_if(step.slots.begin() + 1, step.slots.end(),
                       [&](int slot) { return plan.slots[slot].type.is_sparse(); });
}

bool has_same_integers(const TensorType& a, const TensorType& b) {
  return size_of(a.index) == size_of(b.index) && size_of(a.offset) == size_of(b.offset);
}

[[noreturn]] void refuse_view() {
  throw DeviceError("assignment: on a device, a sparse view takes only a result on the pattern of "
                    "an operand that has the same arrays; assign to a cuda::Tensor");
}

void refuse_if_for_host(const Plan& plan, const Step& step) {
  const TensorType& written = plan.slots[step.slots[0]].type;
  if (step.kind == Step::Kind::order) {
    throw DeviceError("assignment: this needs a view's indices sorted and unique, and the device "
                      "cannot sort them; make the view of clean arrays");
  }
  const bool changes_integers =
      step.kind == Step::Kind::kernel && step.program.output == Output::shared_pattern &&
      !has_same_integers(written, plan.slots[pattern_source(plan, step)].type);
  if (step.kind == Step::Kind::convert || changes_integers) {
    throw DeviceError("assignment: the device cannot convert " +
                      describe_type(plan.slots[pattern_source(plan, step)].type) + " to " +
                      describe_type(written) + "; convert on the host, before cuda::to_device");
  }
  if (step.kind == Step::Kind::kernel && step.program.output == Output::given_pattern) {
    refuse_view();
  }
}

class Run {
public:
  Run(const DevicePlan& compiled, DeviceQueue& queue, Descriptor& destination, Arguments arguments)
      : compiled_(compiled), plan_(compiled.plan), queue_(queue), destination_(destination),
        arguments_(arguments), slots_(plan_.slots.size()) {}

  void all_steps() {
    for (int position = 0; position < std::ssize(plan_.steps); ++position) {
      const Step& step = plan_.steps[position];
      if (step.kind == Step::Kind::kernel) {
        compute(step, *compiled_.kernels[position]);
      } else if (step.kind == Step::Kind::fit) {
        copy_into_view(step);
      } else if (step.kind == Step::Kind::check) {
        check_on_host(step.slots[0]);
      } else {
        convert_on_host(step);
      }
      for (int slot = plan_.argument_count; slot < std::ssize(slots_); ++slot) {
        if (plan_.slots[slot].last_use == position) {
          queue_.recycle(std::move(slots_[slot].tensor.value_block));
        }
      }
    }
    hand_over();
  }

private:
  struct Written {
    DeviceDescriptor tensor{};
    /// Kernels take a number by value, so one that was computed comes to the host.
    std::complex<double> number;
    Descriptor on_host;
  };

  [[nodiscard]] const TensorType& type(int slot) const { return plan_.slots[slot].type; }
  [[nodiscard]] DeviceDescriptor& destination() const {
    return const_cast<DeviceDescriptor&>(on_device(destination_));
  }

  [[nodiscard]] const Descriptor& operand(int slot) const {
    if (slot < plan_.argument_count) {
      return *arguments_[slot];
    }
    return type(slot).rank == 0 ? slots_[slot].on_host : slots_[slot].tensor.head;
  }

  [[nodiscard]] DeviceDescriptor blank(int slot) const {
    Point extents{};
    std::ranges::transform(plan_.slots[slot].extents, extents.begin(),
                           [this](const ExtentRef& extent) { return extent.read(arguments_); });
    return blank_tensor(type(slot), extents);
  }

  [[nodiscard]] bool is_read(const Descriptor& tensor) const {
    return std::any_of(
        arguments_ + 1, arguments_ + plan_.argument_count,
        [&](const Descriptor* other) { return overlap_of(tensor, *other, -1) != Overlap::none; });
  }

  void take_pattern(int slot, int source_slot, DeviceDescriptor& result) {
    const DeviceDescriptor& source = on_device(operand(source_slot));
    const int levels = type(slot).level_count;
    if (!has_same_integers(type(slot), type(source_slot))) {
      const OwnedTensor stored = download_tensor(queue_, type(source_slot), source);
      OwnedTensor widened("conversion", type(slot), extents_of(type(slot), result.head),
                          Source::heap);
      widened.copy_pattern(type(source_slot), stored.descriptor(), copy_bytes);
      widened.allocate_values(source.head.size);
      widened.zero_values();
      result = upload_tensor(queue_, type(slot), widened.descriptor());
      return;
    }
    // The destination must not depend on a view's arrays, so it copies them, once.
    const DevicePattern* old = slot == 0 ? destination().pattern.get() : nullptr;
    if (slot != 0 || !source.pattern->arrays.empty()) {
      share_pattern(source, levels, result);
    } else if (old != nullptr && old->original.lock() == source.pattern) {
      share_pattern(destination(), levels, result);
    } else {
      copy_pattern(queue_, type(slot), source, result);
      return;
    }
    if (old == result.pattern.get() && !is_read(destination_)) {
      result.head = destination_;
      result.value_block = destination().value_block;
    } else {
      give_values(queue_, type(slot), result, source.head.size);
    }
  }

  void compute(const Step& step, const DeviceKernel& kernel) {
    const int slot = step.slots[0];
    const bool is_in_place = slot == 0 && type(0).rank > 0 && !type(0).is_sparse();
    DeviceDescriptor& result = is_in_place ? destination() : (slots_[slot].tensor = blank(slot));
    if (step.program.output == Output::shared_pattern) {
      take_pattern(slot, pattern_source(plan_, step), result);
    } else if (step.program.output == Output::dense && !is_in_place) {
      give_dense_values(queue_, type(slot), result);
    }
    std::vector<const Descriptor*> tensors{&result.head};
    for (const int read : step.slots | std::views::drop(1)) {
      tensors.push_back(&operand(read));
    }
    kernel.run(queue_, result, tensors.data());
    if (type(slot).rank == 0) {
      slots_[slot].on_host.values = &slots_[slot].number;
      queue_.download(&slots_[slot].number, result.head.values, size_of(type(slot).element));
    }
  }

  void copy_into_view(const Step& step) {
    const Reoriented source(step, type(step.slots[1]), operand(step.slots[1]));
    const auto is_same = [](const Axis& a, const Axis& b) {
      return a.offsets == b.offsets && a.indices == b.indices;
    };
    if (source.type != type(0) || source.tensor.head.size != destination_.size ||
        !std::ranges::equal(source.tensor.axes, destination().axes, is_same)) {
      refuse_view();
    }
    if (destination_.size > 0 && destination_.values != source.tensor.head.values) {
      queue_.copy(destination_.values, source.tensor.head.values,
                  destination_.size * size_of(type(0).element));
    }
  }

  void check_on_host(int slot) {
    const ElementType element = type(slot).element;
    if (type(slot).rank == 0) {
      require_fit(&slots_[slot].number, 1, element, type(0).element);
    } else if (const Descriptor& tensor = operand(slot); tensor.size > 0) {
      const WorkArray<std::byte> values(tensor.size * size_of(element));
      queue_.download(values.data(), tensor.values, tensor.size * size_of(element));
      require_fit(values.data(), tensor.size, element, type(0).element);
    }
  }

  void convert_on_host(const Step& step) {
    const int from = step.slots[1];
    const OwnedTensor stored = download_tensor(queue_, type(from), on_device(operand(from)));
    const Reoriented source(step, type(from), stored.descriptor());
    const TensorType& wanted = type(step.slots[0]);
    slots_[step.slots[0]].tensor = upload_tensor(
        queue_, wanted, repack("conversion", source.type, source.tensor.head, wanted).descriptor());
  }

  void hand_over() {
    Written& result = slots_[0];
    if (type(0).rank == 0) {
      copy_bytes(destination_.values, &result.number, size_of(type(0).element));
    } else if (result.tensor.pattern) {
      std::swap(result.tensor, destination());
    }
    queue_.recycle(std::move(result.tensor.value_block));
  }

  const DevicePlan& compiled_;
  const Plan& plan_;
  DeviceQueue& queue_;
  Descriptor& destination_;
  Arguments arguments_;
  std::vector<Written> slots_;
};

} // namespace

DevicePlan::DevicePlan(Plan made, DeviceContext& device, Home home)
    : plan(std::move(made)), context(device) {
  for (const Step& step : plan.steps) {
    if (home == Home::device) {
      refuse_if_for_host(plan, step);
    }
  }
  for (const Step& step : plan.steps) {
    kernels.push_back(step.kind == Step::Kind::kernel ? context.kernel_for(step.program) : nullptr);
  }
  const TensorType& result = plan.slots[0].type;
  is_direct = plan.steps.size() == 1 && result.rank > 0 && !result.is_sparse() &&
              std::ranges::equal(plan.steps[0].slots, std::views::iota(0, plan.argument_count));
}

void DevicePlan::run(DeviceQueue& queue, Descriptor& destination, Arguments arguments) const {
  if (is_direct) {
    kernels[0]->run(queue, const_cast<DeviceDescriptor&>(on_device(destination)), arguments);
  } else {
    Run(*this, queue, destination, arguments).all_steps();
  }
}

} // namespace spardial::detail
