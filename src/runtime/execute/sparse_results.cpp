#include "runtime/execute/sparse_results.hpp"

#include <spardial/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <numeric>

namespace spardial::detail {
namespace {

WorkArray<std::int64_t> zeroed_counters(std::int64_t count) {
  WorkArray<std::int64_t> counters(count);
  std::fill_n(counters.data(), count, 0);
  return counters;
}

} // namespace

void run_with_new_pattern(const Step& step, const Launcher& launcher, Frame& frame) {
  OwnedTensor& result = frame.hold(step.slots[0], frame.blank(step.slots[0]));
  const TensorType& type = result.type();
  const std::int64_t segments =
      type.is_list() ? 1 : level_extent(type.level(0), result.descriptor());
  const WorkArray<std::int64_t> counters = zeroed_counters(segments);
  Arguments tensors = frame.tensors_of(step);
  launcher.run(launcher.kernel().count, tensors, counters.data());

  const std::int64_t entries = std::reduce(counters.data(), counters.data() + segments);
  for (int level = type.is_list() ? 0 : 1; level < type.level_count; ++level) {
    result.allocate_indices(level, entries);
  }
  result.allocate_values(entries);
  // Each count becomes the place of its segment's next entry.
  std::exclusive_scan(counters.data(), counters.data() + segments, counters.data(), std::int64_t{0});
  if (!type.is_list()) {
    const IntegerWriter offsets = result.allocate_offsets(1, segments);
    for (std::int64_t segment = 0; segment < segments; ++segment) {
      offsets.set(segment, counters[segment]);
    }
    offsets.set(segments, entries);
  }
  launcher.run(launcher.kernel().run, tensors, counters.data());
}

void copy_operand_pattern(const Plan& plan, const Step& step, Frame& frame) {
  const int source = plan.pattern_of(*std::find_if(
      step.slots.begin() + 1, step.slots.end(), [&](int slot) { return plan.slots[slot].type.is_sparse(); }));
  OwnedTensor& result = frame.hold(step.slots[0], frame.blank(step.slots[0]));
  result.copy_pattern(plan.slots[source].type, frame[source]);
  result.allocate_values(frame[source].size);
}

void require_ordered(const TensorType& type, const Descriptor& view) {
  if (view.layout.unordered && !is_ordered(type, view)) {
    throw StructureError("assignment: the destination's indices are unsorted or repeated, so an "
                         "entry has no one place in it; assign to a tensor that owns its arrays");
  }
}

void run_with_given_pattern(const Step& step, const Launcher& launcher, Frame& frame,
                            Descriptor& view) {
  const TensorType& type = step.program.result().type;
  require_ordered(type, view);
  const std::int64_t segments = level_extent(type.level(0), view);
  const std::int64_t bytes = view.size * size_of(type.element);
  // The values are made apart, as an operand may share them and a row may yet fail.
  const WorkArray<std::byte> values(bytes);
  if (!step.program.splittable) {
    // The kernel may skip the rows that an operand does not list.
    std::fill_n(values.data(), bytes, std::byte{0});
  }
  RankedDescriptor<2> result{view, {view.axis(0), view.axis(1)}};
  place_values(type, result.head, values.data(), 0);
  const WorkArray<const Descriptor*> tensors(std::ssize(step.slots));
  std::copy_n(frame.tensors_of(step), step.slots.size(), tensors.data());
  tensors[0] = &result.head;
  const WorkArray<std::int64_t> lacking = zeroed_counters(segments);
  launcher.run(launcher.kernel().run, tensors.data(), lacking.data());

  for (std::int64_t segment = 0; segment < segments; ++segment) {
    if (lacking[segment] != 0) {
      throw StructureError(fmt::format(
          "assignment: the result has an entry in {} {} where the view's pattern has none; assign "
          "to a tensor that owns its arrays",
          type.level(0).dimension == 0 ? "row" : "column", segment));
    }
  }
  if (bytes > 0) {
    std::memcpy(ValueArray(view.values, type.element)[values_before(type, view, 0)], values.data(),
                static_cast<std::size_t>(bytes));
  }
}

} // namespace spardial::detail
