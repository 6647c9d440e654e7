#include <spardial/detail/linalg_function.hpp>

#include "cache/bundle.hpp"
#include "cache/plugin.hpp"
#include "ir/lift/accumulator.hpp"
#include "ir/lift/lift.hpp"
#include "ir/lift/lift_function.hpp"
#include "storage/levels.hpp"
#include "support/messages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace spardial::detail {
namespace {

// MLIR reads no byte order mark, and counts only line feeds.
std::string as_mlir_source(std::string_view text, const std::string& path) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw ParseError(path + ":1: the file is in UTF-16; save it as UTF-8");
  }
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark)) {
    text.remove_prefix(mark.size());
  }
  std::string source;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at, 2) != "\r\n") {
      source += text[at] == '\r' ? '\n' : text[at];
    }
  }
  return source;
}

// The lines whose coordinates come from data, and so are checked only while the function runs.
std::vector<int> lines_with_gathers(const ImportedFunction& function) {
  std::vector<int> lines;
  for (const ImportedStatement& imported : function.statements) {
    for_each_node(imported.statement.formula, [&](const Formula& node) {
      const auto is_offset = [](const Formula& place) { return as_offset(place).has_value(); };
      if (node.is(Kind::gather) && !std::ranges::all_of(node.operands, is_offset)) {
        add_missing(lines, {imported.line});
      }
    });
  }
  return lines;
}

} // namespace

LinalgFunction::LinalgFunction(std::string path) : path_(std::move(path)) {
  const std::string text = read_whole_file(io::file_label("linalg", path_), path_);
  ImportedFunction function = import_linalg(as_mlir_source(text, path_), path_);
  accumulator_ = accumulate_in_place(function);
  function_ = std::make_shared<ImportedFunction>(std::move(function));
}

std::vector<LinalgFunction::Argument> LinalgFunction::arguments() const {
  std::vector<Argument> arguments;
  for (const ImportedArgument& argument : function_->arguments) {
    arguments.push_back({argument.type, argument.line});
  }
  return arguments;
}

TensorType LinalgFunction::result_type() const {
  return function_->statements.back().statement.result().type;
}

void LinalgFunction::run(Descriptor& result, Arguments operands) const {
  if (accumulator_) {
    make_copy(result_type(), *operands[*accumulator_], result);
  }
  const BoundGraph call = lift_function(*function_, path_, &result, operands);
  const std::vector<int> gathers = lines_with_gathers(*function_);
  std::string stray_coordinate;
  at_line(path_, function_->statements.back().line, [&] {
    try {
      evaluate(call_site(call.graph()), call.arguments());
    } catch (const ShapeError& error) {
      if (gathers.empty()) {
        throw;
      }
      stray_coordinate = error.what();
    }
  });
  if (!stray_coordinate.empty()) {
    throw ShapeError(fmt::format("{}:{}: {}", path_, fmt::join(gathers, " or "), stray_coordinate));
  }
}

std::string LinalgFunction::explain(std::int64_t width, const ExplainOptions& options) const {
  ArgumentStore store;
  const std::vector<const Descriptor*> operands = example_operands(*function_, width, store);
  Descriptor* result = nullptr;
  if (accumulator_) {
    const Descriptor& old = *operands[*accumulator_];
    const TensorType type = result_type();
    result = &store.tensor(first_of(extents_of(type, old), type.rank), old.layout, old.size);
    // It needs a stretch of addresses to overlap itself.
    result->end = 1;
  }
  const BoundGraph call = lift_function(*function_, path_, result, operands.data());
  std::string text;
  at_line(path_, function_->statements.back().line,
          [&] { text = detail::explain(call.graph(), call.arguments(), options); });
  return text;
}

} // namespace spardial::detail
