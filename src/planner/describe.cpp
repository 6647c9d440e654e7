#include "planner/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace spardial::detail {
namespace {

std::string slot_name(const Plan& plan, int slot) {
  if (slot == 0) {
    return "the result";
  }
  if (contains(plan.unpacked, slot)) {
    return fmt::format("argument {} as plain CSR", slot);
  }
  return slot < plan.argument_count ? fmt::format("argument {}", slot)
                                    : fmt::format("temporary {}", slot - plan.argument_count + 1);
}

bool only_moves_entries(const Program& program) {
  return program.formula.is(Kind::load) && program.formula.sparse && counts_first(program.output);
}

} // namespace

std::string describe_step(const Plan& plan, std::size_t position) {
  const Step& step = plan.steps[position];
  const Slot& written = plan.slots[step.slots[0]];
  if (step.kind == Step::Kind::check) {
    return fmt::format("step {}: check that the values of {} fit the result's type", position + 1,
                       slot_name(plan, step.slots[0]));
  }
  std::vector<std::string> sources;
  for (std::size_t tensor = 1; tensor < step.slots.size(); ++tensor) {
    sources.push_back(slot_name(plan, step.slots[tensor]));
  }
  const char* action = "kernel";
  if (step.kind == Step::Kind::order) {
    action = "conversion, only if the indices are unsorted or repeated,";
  } else if (step.kind == Step::Kind::fit) {
    action = "copy of the values";
  } else if (step.kind == Step::Kind::convert) {
    action = "conversion";
  } else if (only_moves_entries(step.program)) {
    action = "conversion kernel";
  }
  return fmt::format("step {}: {} from ({}) to {}: {}{}{}", position + 1, action,
                     fmt::join(sources, ", "), slot_name(plan, step.slots[0]),
                     describe_type(written.type), written.pattern_owner >= 0 ? ", values only" : "",
                     step.joins_next ? ", one panel of rows at a time" : "");
}

} // namespace spardial::detail
