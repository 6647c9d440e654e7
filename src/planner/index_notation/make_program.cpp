#include "planner/index_notation/make_program.hpp"

#include <algorithm>
#include <utility>

namespace spardial::detail {
namespace {

Access access_of(const Slot& slot, Loops loops) {
  // Only what changes the code goes into a program, so that equal kernels have equal keys.
  Access access{slot.type, {slot.layout.unit_dimension, slot.layout.windowed}, std::move(loops)};
  if (!slot.type.is_sparse()) {
    access.type.index = access.type.offset = ElementType::i32;
    for (int level = 0; level < slot.type.rank; ++level) {
      access.type.levels[level].dimension = level;
    }
  }
  return access;
}

// A range of rows is reached by moving the start of the second level's offsets.
bool starts_with_rows(const Access& tensor) {
  return !tensor.type.is_blocked() && tensor.type.level(0).kind == LevelKind::dense &&
         tensor.type.level(1).kind == LevelKind::compressed && tensor.loop_of_level(0) == 0;
}

bool is_splittable(const Program& program) {
  const Access& result = program.result();
  const auto can_split = [](const Access& tensor) {
    return !tensor.type.is_sparse() ||
           (contains(tensor.loops, 0) ? starts_with_rows(tensor) : !tensor.type.is_blocked());
  };
  return contains(result.loops, 0) && (!result.type.is_sparse() || result.type.is_segmented()) &&
         std::ranges::all_of(program.tensors, can_split);
}

} // namespace

Step make_kernel_step(const Plan& plan, ShapeEnvironment& shapes, int slot, Formula value,
                      const Loops& axes, const Loops& order, Output output) {
  const auto renumber = [&](int& loop) { loop = position_of(order, loop); };
  Step step{Step::Kind::kernel, {slot}};
  Program& program = step.program;
  program.output = output;
  program.tensors.push_back(access_of(plan.slots[slot], axes));
  std::ranges::for_each(program.tensors[0].loops, renumber);

  // In the order of their slots, so that a plan of one step passes its arguments on as they are.
  std::vector<Formula*> loads;
  for_each_node(value, [&](Formula& node) {
    std::ranges::for_each(node.loops, renumber);
    if (node.is(Kind::index)) {
      renumber(node.id);
    } else if (node.is(Kind::load)) {
      loads.push_back(&node);
    }
  });
  std::ranges::stable_sort(loads, {}, &Formula::id);
  for (Formula* load : loads) {
    if (load->sparse || step.slots.back() != load->id ||
        program.tensors.back().loops != load->loops) {
      step.slots.push_back(load->id);
      program.tensors.push_back(access_of(plan.slots[load->id], load->loops));
      program.tensors.back().is_result =
          slot == 0 && load->id < plan.argument_count && shapes.overlap(load->id) == Overlap::same;
    }
    load->id = static_cast<int>(program.tensors.size()) - 1;
  }
  program.formula = std::move(value);

  const auto sparse = sparse_loads(program.formula);
  for (int loop = 0; loop < std::ssize(order); ++loop) {
    const auto indexes = [&](const Formula* load) { return contains(load->loops, loop); };
    const bool is_width = loop > 0 && !sparse.empty() && std::ranges::none_of(sparse, indexes);
    program.extents.push_back(is_width ? shapes.static_width(order[loop]) : dynamic_extent);
  }
  program.splittable = is_splittable(program);
  // Only the schedules that share out other programs search among the indices.
  for (std::size_t id = 1; id < step.slots.size() && !program.splittable; ++id) {
    program.tensors[id].layout.unordered = plan.slots[step.slots[id]].layout.unordered;
  }
  step.row_loop = program.splittable ? order[0] : -1;
  return step;
}

} // namespace spardial::detail
