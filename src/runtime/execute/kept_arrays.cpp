#include "runtime/execute/kept_arrays.hpp"

#include "runtime/execute/launch.hpp"
#include "runtime/execute/threads.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

namespace spardial::detail {
namespace {

bool equal_on_threads(const void* a, const void* b, std::int64_t bytes) {
  constexpr double bytes_per_unit_of_work = 24;
  const int tasks = task_count(static_cast<double>(bytes) / bytes_per_unit_of_work, bytes);
  std::atomic<bool> differ{false};
  run_tasks(tasks, [&](int task) {
    const std::int64_t first = bytes / tasks * task;
    const std::int64_t last = task + 1 == tasks ? bytes : first + (bytes / tasks);
    if (std::memcmp(static_cast<const char*>(a) + first, static_cast<const char*>(b) + first,
                    static_cast<std::size_t>(last - first)) != 0) {
      differ = true;
    }
  });
  return !differ;
}

} // namespace

bool can_keep_arrays(const Plan& plan, const Step& step, const Frame& frame, Arguments arguments) {
  const TensorType& type = plan.slots[0].type;
  if (step.slots[0] != 0 || arguments[0] == nullptr || !type.is_segmented()) {
    return false;
  }
  const Descriptor& old = *arguments[0];
  const int source =
      plan.pattern_of(*std::find_if(step.slots.begin() + 1, step.slots.end(),
                                    [&](int slot) { return plan.slots[slot].type.is_sparse(); }));
  const TensorType& source_type = plan.slots[source].type;
  const Descriptor& pattern = frame[source];
  const auto keeps_extent = [&](int dimension) {
    return old.axis(dimension).extent == plan.slots[0].extents[dimension].read(arguments);
  };
  // A view of the destination's values starts among them, whatever its strides.
  const auto shares_values = [&](const Descriptor* operand) {
    return holds(old.values, operand->values);
  };
  return old.size > 0 && old.size == pattern.size && keeps_extent(0) && keeps_extent(1) &&
         !pattern.layout.windowed && type.index == source_type.index &&
         type.offset == source_type.offset &&
         std::none_of(arguments + 1, arguments + plan.argument_count, shares_values) &&
         equal_on_threads(old.axis(1).offsets, pattern.axis(1).offsets,
                          (level_extent(type.level(0), old) + 1) * size_of(type.offset)) &&
         equal_on_threads(old.axis(1).indices, pattern.axis(1).indices,
                          old.size * size_of(type.index));
}

} // namespace spardial::detail
