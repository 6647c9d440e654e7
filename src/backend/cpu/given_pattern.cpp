#include "backend/cpu/given_pattern.hpp"

#include "backend/cpu/row_ranges.hpp"
#include "storage/pack.hpp"

#include <spardial/error.hpp>

#include <algorithm>

namespace spardial::detail {
namespace {

[[noreturn]] void refuse_entry(const TensorType& type, RowRanges::Entry entry) {
  Point position{};
  position[type.level(0).dimension] = entry.row;
  position[type.level(1).dimension] = entry.column;
  refuse_missing_entry(first_of(position, 2));
}

void check_then_write(const Statement& statement, const Launcher& launcher, Arguments tensors) {
  const RowRanges ranges(statement, launcher, tensors);
  if (const std::optional<RowRanges::Entry> lacking = ranges.find_lacking_entry()) {
    refuse_entry(statement.result().type, *lacking);
  }
  ranges.run_numeric_phase();
}

void write_then_check(const Statement& statement, const Launcher& launcher, Arguments tensors) {
  const TensorType& type = statement.result().type;
  const std::int64_t segments = level_extent(type.level(0), *tensors[0]);
  const WorkArray<std::int64_t> lacking(segments);
  std::fill_n(lacking.data(), segments, 0);
  launcher.run(launcher.kernel().run, tensors, lacking.data());
  for (std::int64_t segment = 0; segment < segments; ++segment) {
    if (lacking[segment] != 0) {
      refuse_entry(type, {segment, lacking[segment] - 1});
    }
  }
}

} // namespace

void require_ordered(const TensorType& type, const Descriptor& view) {
  if (view.layout.unordered && !is_ordered(type, view)) {
    throw StructureError("assignment: the destination's indices are unsorted or repeated, so an "
                         "entry has no one place in it; assign to a tensor that owns its arrays");
  }
}

void run_with_given_pattern(const Step& step, const Launcher& launcher, Frame& frame) {
  const Descriptor& view = frame.destination();
  const TensorType& type = step.statement().result().type;
  require_ordered(type, view);
  const bool checks_first = launcher.kernel().symbolic != nullptr;
  const auto shares_values = [&](int slot) {
    return overlap_of(view, frame[slot], -1) != Overlap::none;
  };
  if (checks_first && std::none_of(step.slots.begin() + 1, step.slots.end(), shares_values)) {
    check_then_write(step.statement(), launcher, frame.tensors_of(step));
    return;
  }

  // The values are made apart, as an operand may share them or a row may yet fail.
  const std::int64_t bytes = view.size * size_of(type.element);
  const WorkArray<std::byte> values(bytes);
  RankedDescriptor<2> result{view, {view.axis(0), view.axis(1)}};
  place_values(type, result.head, values.data(), 0);
  const WorkArray<const Descriptor*> tensors(std::ssize(step.slots));
  std::copy_n(frame.tensors_of(step), step.slots.size(), tensors.data());
  tensors[0] = &result.head;
  if (checks_first) {
    check_then_write(step.statement(), launcher, tensors.data());
  } else {
    std::fill_n(values.data(), bytes, std::byte{0});
    write_then_check(step.statement(), launcher, tensors.data());
  }
  copy_bytes(ValueArray(view.values, type.element)[values_before(type, view, 0)], values.data(),
             bytes);
}

} // namespace spardial::detail
