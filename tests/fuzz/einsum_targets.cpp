// An einsum, from its text to its plan. The second line has the command's names of formats: the
// result's, then the operands'. Those that are missing are dense.
#include "targets.hpp"

#include "cli/indices.hpp"
#include "cli/placeholders.hpp"
#include "planner/passes.hpp"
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

  GraphBuilder graph;
  const int result = graph.add_argument(next_format(indices.result).type);
  std::vector<int> inputs{graph.add_operand({})};
  std::vector<spardial::cli::IndexedStorage> operands;
  for (const std::string& operand : indices.operands) {
    operands.push_back({operand, next_format(operand)});
    inputs.push_back(graph.add_operand(operands.back().storage.type));
  }
  Descriptor text;
  text.values = subscripts.data();
  text.size = std::ssize(subscripts);
  std::vector<const Descriptor*> arguments{nullptr, &text};
  const auto placeholders = spardial::cli::make_placeholders(operands, 8);
  for (const auto& placeholder : placeholders) {
    arguments.push_back(&placeholder.head);
  }
  graph.add_store(graph.add({Operation::einsum}, inputs), result, Destination::owner);
  const Plan plan = make_plan({graph.graph(), arguments.data()}, arguments.data());
  require(!plan.steps.empty(), "a plan has a step");
}

} // namespace

Targets einsum_targets() { return {{"einsum", plan_einsum_text}}; }

} // namespace fuzz
