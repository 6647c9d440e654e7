// A function of each entry and its row, as in a softmax or a scaling of rows.
//
// Matches  P(i,j) = f(S(i,j), u(i), ...) on the pattern of S, whose rows are compressed, where f
//          has an exponential in single precision.
// Emits    for each row: whole vectors of entries, and then one masked vector
// Why      A row is mostly shorter than a vector. Without the mask, its entries would take the
//          exponential's twenty instructions one by one.
#include "compiler/emit/row_walker.hpp"
#include "compiler/emit/schedule.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;

// Any other function of libm would be called for the lanes that are masked off too.
bool has_only_exponentials(const Formula& formula) {
  bool has_one = false;
  bool calls_libm = false;
  for_each_node(formula, [&](const Formula& node) {
    const bool is_inline =
        node.is(Function::exp) && detail::computed_type(node) == ElementType::f32;
    has_one = has_one || is_inline;
    for (const Function function : {Function::exp, Function::log, Function::pow, Function::tanh,
                                    Function::sin, Function::cos}) {
      calls_libm = calls_libm || (node.is(function) && !is_inline);
    }
  });
  return has_one && !calls_libm;
}

bool matches_entrywise(const Statement& statement) {
  return statement.output == detail::Output::shared_pattern && statement.splittable &&
         statement.loop_count() == 2 && is_schedulable(statement) &&
         statement.reduction() == nullptr && statement.result().type.is_segmented() &&
         has_only_exponentials(statement.formula) &&
         RowWalker::ignores_columns(statement, statement.formula);
}

void emit_entrywise(KernelFunction& function, Phase /*phase*/) {
  Emitter& e = function.emitter();
  RowWalker rows(function);
  const int lanes = e.lanes_of(ElementType::f32);
  rows.for_each_row([&](const Point& row, Val begin, Val end) {
    const Val shift = rows.result_shift(row, begin);
    const auto compute = [&](Val entry, Val mask) {
      const Val value = rows.epilogue({}, {row.coordinates, entry, 1, lanes, mask});
      e.store(e.broadcast(value, lanes), function.values(0), entry + shift, mask);
    };
    const Val rest = begin + round_down(end - begin, lanes);
    e.loop(begin, rest, lanes, [&](Val entry) { compute(entry, {}); });
    compute(rest, e.first_lanes(end - rest, lanes));
  });
}

} // namespace

extern const Schedule entrywise{"entrywise", matches_entrywise, emit_entrywise};

} // namespace spardial::kernels
