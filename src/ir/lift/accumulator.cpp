#include "ir/lift/accumulator.hpp"

#include "ir/lift/idioms.hpp"

namespace spardial::detail {
namespace {

// Whether a formula reads a tensor of the result's type at the element that is being written.
bool reads_like_result(const Statement& statement, const Formula& value) {
  return value.is(Kind::load) && value.loops == statement.result().loops &&
         statement.tensors[value.id].type == statement.result().type;
}

// The load of y, if a statement is y * beta but 0 wherever beta is. Otherwise null.
const Formula* scaled_load(Statement& statement) {
  Formula formula = statement.formula;
  if (formula.is(Function::select) && formula.operands[2].is(Function::multiply) &&
      formula.operands[2].operands[0].is_number()) {
    std::ranges::reverse(formula.operands[2].operands);
  }
  const Formula* product = product_that_drops_nans(formula);
  if (product == nullptr || !reads_like_result(statement, product->operands[0])) {
    return nullptr;
  }
  statement.formula = std::move(formula);
  return statement.formula.operands[2].operands.data();
}

} // namespace

std::optional<int> accumulate_in_place(ImportedFunction& function) {
  const auto argument_count = static_cast<int>(function.arguments.size());
  Statement* reader = &function.statements.back().statement;
  const TensorType& type = reader->result().type;
  if (type.rank == 0 || type.is_sparse() || reader->reduction() == nullptr ||
      !reader->formula.is(Function::add) ||
      !reads_like_result(*reader, reader->formula.operands[0])) {
    return std::nullopt;
  }
  const Formula* load = reader->formula.operands.data();
  if (const int value = reader->argument(load->id); value >= argument_count) {
    reader = &function.statements[value - argument_count].statement;
    load = scaled_load(*reader);
  }
  if (load == nullptr || reader->argument(load->id) >= argument_count) {
    return std::nullopt;
  }
  reader->tensors[load->id].is_result = true;
  return reader->argument(load->id);
}

} // namespace spardial::detail
