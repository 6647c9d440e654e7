// Whether a row has any true term, as a search asks of the links into each node.
//
// Matches  y(i) = epilogue(or_j term(A(i,j), x(j), ...)). A's rows are compressed.
// Emits    for each row whose epilogue differs between true and false:
//            test four entries at a time, until one is true
// Why      A mask leaves out the nodes that are known, and most others stop at their first links.
#include "compiler/emit/lanes.hpp"
#include "compiler/emit/row_walker.hpp"
#include "compiler/emit/schedule.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr int entries_per_test = 4;
constexpr ElementType boolean = ElementType::boolean;

bool matches_any_in_row(const Statement& statement) {
  if (!RowWalker::applies(statement) || statement.output != detail::Output::dense ||
      statement.loop_count() != 2 || statement.result().type.rank != 1 ||
      statement.result().type.element != boolean) {
    return false;
  }
  const Formula& reduction = *statement.reduction();
  const auto is_input = [](const Formula& operand) { return operand.is(Kind::placeholder); };
  return !reduction.is_sum() && reduction.type == boolean &&
         reduction.operands[1].is(Function::logical_or) &&
         std::ranges::all_of(reduction.operands[1].operands, is_input) &&
         reduction.operands[1].operands[0] != reduction.operands[1].operands[1];
}

void emit_any_in_row(KernelFunction& function, Phase /*phase*/) {
  Emitter& e = function.emitter();
  RowWalker rows(function);
  rows.for_each_row([&](const Point& row, Val begin, Val end) {
    const Val if_true = rows.epilogue(e.constant(1, boolean), row);
    const Val if_false = rows.epilogue(e.constant(0, boolean), row);
    const auto goes_on = [&](const Vals& state) {
      return (state[0] < end) & (e.is_true(state[1], boolean) ^ 1);
    };
    // Testing the last entry again costs less than a branch on the row's length.
    const auto step = [&](const Vals& state) {
      Val found = state[1];
      for (int next = 0; next < entries_per_test; ++next) {
        found = rows.accumulate(found, rows.at_entries(row, minimum(state[0] + next, end + -1)));
      }
      return Vals{state[0] + entries_per_test, found};
    };
    const Val first = e.select(if_true == if_false, end, begin);
    const Val found = repeat_while({first, rows.identity()}, goes_on, step)[1];
    rows.store_dense(e.select(e.is_true(found, boolean), if_true, if_false), row);
  });
}

} // namespace

extern const Schedule any_in_row{"any_in_row", matches_any_in_row, emit_any_in_row};

} // namespace spardial::kernels
