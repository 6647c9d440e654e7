// An einsum, from its text to its plan. The second line has the command's names of formats: the
// result's, then the operands'. Those that are missing are dense.
#include "targets.hpp"

#include "cli/indices.hpp"
#include "cli/placeholders.hpp"
#include "planner/plan.hpp"
#include "support/text_lines.hpp"

namespace fuzz {
namespace {

using namespace spardial::detail;

void plan_einsum_text(std::string_view input) {
  std::string subscripts(input.substr(0, input.find('\n')));
  std::string_view formats = input.substr(std::min(subscripts.size() + 1, input.size()));
  formats = formats.substr(0, formats.find('\n'));
  const auto next_format = [&](const std::string& indices) {
    const std::string_view name = formats.empty() ? "dense" : spardial::io::take_word(formats);
    return spardial::cli::parse_format(name, static_cast<int>(indices.size()), ElementType::f64,
                                       ElementType::i32);
  };
  std::string spelled_out = subscripts;
  for (std::size_t dots = 0; (dots = spelled_out.find("...")) != std::string::npos;) {
    spelled_out.replace(dots, 3, "YZ");
  }
  const spardial::cli::Indices indices = spardial::cli::split_indices(spelled_out);

  std::vector<TensorType> types{next_format(indices.result).type, {}};
  std::vector<spardial::cli::IndexedStorage> operands;
  for (const std::string& operand : indices.operands) {
    operands.push_back({operand, next_format(operand)});
    types.push_back(operands.back().storage.type);
  }
  Descriptor text;
  text.values = subscripts.data();
  text.size = std::ssize(subscripts);
  std::vector<const Descriptor*> arguments{nullptr, &text};
  const auto placeholders = spardial::cli::make_placeholders(operands, 8);
  for (const auto& fallback : placeholders) {
    arguments.push_back(&fallback.head);
  }
  std::vector<Node> nodes(1 + operands.size());
  nodes.push_back({Operation::einsum, static_cast<int>(nodes.size())});
  const Assignment assignment{nodes, types, true};
  const Plan plan =
      make_plan(assignment, check_expression(assignment, arguments.data()), arguments.data());
  require(!plan.steps.empty(), "a plan has a step");
}

} // namespace

Targets einsum_targets() { return {{"einsum", plan_einsum_text}}; }

} // namespace fuzz
