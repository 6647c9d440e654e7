#include "backend/frame.hpp"

#include <spardial/optimize.hpp>

#include <algorithm>

namespace spardial::detail {
namespace {

std::int64_t widest_step(const Plan& plan) {
  std::size_t widest = 0;
  for (const Step& step : plan.steps) {
    widest = std::max(widest, step.slots.size());
  }
  return static_cast<std::int64_t>(widest);
}

} // namespace

Frame::Frame(const Plan& plan, Arguments arguments)
    : plan_(plan), arguments_(arguments), entries_(std::ssize(plan.slots)),
      step_tensors_(widest_step(plan)) {
  std::uninitialized_default_construct_n(entries_.data(), plan.slots.size());
  for (int slot = 0; slot < plan.argument_count; ++slot) {
    entries_[slot].current = arguments[slot];
  }
  for (const int slot : plan.unpacked) {
    entries_[slot].current = &unpacked_matrix(*arguments[slot]).head;
  }
}

Frame::~Frame() { std::destroy_n(entries_.data(), plan_.slots.size()); }

Arguments Frame::tensors_of(const Step& step) const {
  std::ranges::transform(step.slots, step_tensors_.data(),
                         [this](int slot) { return entries_[slot].current; });
  return step_tensors_.data();
}

Point extents_of(const Plan& plan, int slot, Arguments arguments, const PositionRange* panel) {
  Point extents{};
  std::ranges::transform(plan.slots[slot].extents, extents.begin(),
                         [&](const Extent& extent) { return extent.read(arguments, panel); });
  return extents;
}

OwnedTensor& Frame::hold_blank(int slot) {
  OwnedTensor& held =
      entries_[slot].owned.emplace("assignment", type(slot), extents(slot), Source::pool);
  entries_[slot].current = &held.descriptor();
  return held;
}

void Frame::borrow_entries(int slot, const Descriptor& source) {
  const Descriptor& outer = (*this)[slot];
  auto& [head, axes] = entries_[slot].borrowed.emplace();
  head = source;
  std::copy_n(&outer.axis(0), 2, axes.begin());
  axes[1].indices = source.axis(1).indices;
  entries_[slot].current = &head;
}

OwnedTensor& Frame::hold(int slot, OwnedTensor tensor) {
  OwnedTensor& held = entries_[slot].owned.emplace(std::move(tensor));
  entries_[slot].current = &held.descriptor();
  return held;
}

DeviceDescriptor& Frame::hold(int slot, DeviceDescriptor tensor) {
  DeviceDescriptor& held = entries_[slot].on_device.emplace(std::move(tensor));
  entries_[slot].current = &held.head;
  return held;
}

RankedDescriptor<max_rank> Frame::outline(int slot) const {
  const Slot& temporary = plan_.slots[slot];
  RankedDescriptor<max_rank> tensor;
  if (temporary.type.is_sparse()) {
    const Descriptor& pattern = (*this)[plan_.pattern_of(slot)];
    tensor.head.size = pattern.size;
    tensor.head.layout.unordered = temporary.layout.unordered;
    std::copy_n(&pattern.axis(0), temporary.type.level_count, tensor.axes.begin());
  }
  for (int dimension = 0; dimension < temporary.type.rank; ++dimension) {
    tensor.axes[dimension].extent = read(temporary.extents[dimension]);
  }
  if (!temporary.type.is_sparse()) {
    lay_out_dense(temporary.type, tensor.head);
  }
  return tensor;
}

void Frame::allocate_values(int slot) {
  Descriptor& tensor = entries_[slot].borrowed.emplace(outline(slot)).head;
  const ValueArray values = hold_blank(slot).allocate_values(tensor.size);
  place_values(type(slot), tensor, values[0], 0);
  entries_[slot].current = &tensor;
}

std::int64_t values_before(const TensorType& type, const Descriptor& tensor, std::int64_t row) {
  if (type.is_segmented()) {
    return IntegerReader(tensor.axis(1).offsets, type.offset)[row];
  }
  return row == 0 ? 0 : row * tensor.axis(0).stride;
}

void place_values(const TensorType& type, Descriptor& tensor, void* values, std::int64_t first) {
  // Through an integer, as the address may lie before the array. Nothing is accessed there.
  const auto skipped = values_before(type, tensor, first) * size_of(type.element);
  tensor.values = std::bit_cast<void*>(reinterpret_cast<std::intptr_t>(values) - skipped);
}

} // namespace spardial::detail
