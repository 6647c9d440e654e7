#include "runtime/jit/plugin.hpp"
#include "runtime/plan/plan.hpp"

#include <fmt/format.h>

#include <sstream>

namespace spardial::detail {
namespace {

// As comments of the stage's own language, so that the whole text can be fed to its tools.
std::string commented(const std::string& text, Stage stage) {
  const char* mark = stage == Stage::llvm ? "; " : (stage == Stage::assembly ? "# " : "// ");
  std::istringstream lines(text);
  std::string result;
  for (std::string line; std::getline(lines, line);) {
    result += mark + line + "\n";
  }
  return result;
}

} // namespace

std::string explain(const Assignment& assignment, Arguments arguments,
                    const ExplainOptions& options) {
  const Plan plan = make_plan(assignment, check_expression(assignment, arguments), arguments, true);
  std::string text;
  for (std::size_t position = 0; position < plan.steps.size(); ++position) {
    const Step& step = plan.steps[position];
    text += commented(describe_step(plan, position), options.stage);
    if (step.kind != Step::Kind::kernel) {
      continue;
    }
    const CompileResult result =
        run_compiler({&step.program, std::string(options.cpu), true, options.stage});
    text += commented(fmt::format("{}  schedule: {}\n  target: {}", describe_program(step.program),
                                  result.schedule, result.target),
                      options.stage);
    text += result.stages[static_cast<std::size_t>(options.stage)] + "\n";
  }
  return text;
}

} // namespace spardial::detail
