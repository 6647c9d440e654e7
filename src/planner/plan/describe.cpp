#include "planner/plan/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace spardial::detail {
namespace {

std::string slot_name(const Plan& plan, int slot) {
  if (slot < plan.result_count) {
    return plan.result_count == 1 ? "the result" : fmt::format("result {}", slot + 1);
  }
  if (contains(plan.unpacked, slot)) {
    return fmt::format("argument {} as plain CSR", slot);
  }
  return slot < plan.argument_count ? fmt::format("argument {}", slot)
                                    : fmt::format("temporary {}", slot - plan.argument_count + 1);
}

bool only_moves_entries(const Statement& statement) {
  return statement.formula.is(Kind::load) && statement.formula.sparse &&
         has_symbolic_phase(statement.output);
}

} // namespace

std::string describe_step(const Plan& plan, std::size_t position) {
  const Step& step = plan.steps[position];
  if (step.is_check()) {
    return fmt::format(
        "step {}: check that the values of {} {}", position + 1, slot_name(plan, step.slots[0]),
        step.kind == Step::Kind::check_fit ? "fit the result's type" : "are in range");
  }
  std::vector<int> written{step.slots[0]};
  for (const Statement& statement : step.program.statements) {
    add_missing(written, {step.slot_of(statement, 0)});
  }
  std::vector<std::string> sources;
  for (const int slot : step.slots) {
    if (!contains(written, slot)) {
      sources.push_back(slot_name(plan, slot));
    }
  }
  std::vector<std::string> targets;
  targets.reserve(written.size());
  for (const int slot : written) {
    targets.push_back(fmt::format("{}: {}{}", slot_name(plan, slot),
                                  describe_type(plan.slots[slot].type),
                                  plan.slots[slot].pattern_owner >= 0 ? ", values only" : ""));
  }
  const char* action = "kernel";
  if (step.kind == Step::Kind::order) {
    action = "conversion, only if the indices are unsorted or repeated,";
  } else if (step.kind == Step::Kind::fit) {
    action = "copy of the values";
  } else if (step.kind == Step::Kind::convert) {
    action = "conversion";
  } else if (only_moves_entries(step.statement())) {
    action = "conversion kernel";
  }
  return fmt::format("step {}: {} from ({}) to {}{}", position + 1, action,
                     fmt::join(sources, ", "), fmt::join(targets, " and "),
                     step.joins_next ? ", one panel of rows at a time" : "");
}

} // namespace spardial::detail
