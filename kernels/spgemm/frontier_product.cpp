// A sparse vector times a sparse matrix, as a search takes its frontier one step on.
//
// Matches  g(k) = reduce_j term(f(j), A(j,k), ...), with sparse f and g, and A compressed by j.
// Emits    a symbolic phase that also makes the sums, in a dense row, and notes their columns in a
//          ColumnSet; and a numeric phase that copies them out in order
// Why      The time follows the products alone: nothing is cleared, scanned or sorted.
#include "compiler/emit/matrix_walker.hpp"
#include "compiler/emit/schedule.hpp"
#include "kernels/spgemm/column_set.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;

// The sparse operand of this rank whose first level is loop 0, or 0.
int find_factor(const Statement& statement, int rank) {
  for (int id = 1; id < std::ssize(statement.tensors); ++id) {
    const Access& tensor = statement.tensors[id];
    if (tensor.type.rank == rank &&
        (rank == 1 ? tensor.type.is_list() : tensor.type.is_segmented()) &&
        tensor.loop_of_level(0) == 0) {
      return id;
    }
  }
  return 0;
}

bool matches_frontier_product(const Statement& statement) {
  return statement.output == detail::Output::list && statement.formula.is(Kind::reduce) &&
         statement.loop_count() == 2 && statement.result().loops == detail::Loops{1} &&
         is_pointwise(statement.formula) && sparse_loads(statement.formula).size() == 2 &&
         find_factor(statement, 1) > 0 && find_factor(statement, 2) > 0;
}

void emit_frontier_product(KernelFunction& function, Phase phase) {
  Emitter& e = function.emitter();
  const Statement& statement = function.statement();
  PointEmitter points(function);
  const Val sums = function.row_scratch(points.reduction().type);
  ColumnSet columns(function, function.extent(1));
  if (phase == Phase::numeric) {
    columns.for_each([&](Val column, Val place) {
      e.store(e.from_index(column, statement.result().type.index), function.indices(0, 0), place);
      e.store(points.epilogue(e.load(sums, column), {}), function.values(0), place);
    });
    return;
  }
  const int vector = find_factor(statement, 1);
  const Segments matrix(function, find_factor(statement, 2));
  const auto add_row = [&](Val position, const Vals& found) {
    const Val row = e.to_index(e.load(function.indices(vector, 0), position));
    const Val factor = e.load(function.values(vector), position);
    const Range own = matrix.bounds(row);
    return e.fold(own.first, own.second, 1, found, [&](Val entry, const Vals& count) {
      const Val column = matrix.column(entry);
      const Val is_known = columns.insert(column);
      const Point point{.coordinates = {row, column}, .entry = entry, .known = {vector, factor}};
      const Val sum = e.select(is_known, e.load(sums, column), points.identity());
      e.store(points.accumulate(sum, point), sums, column);
      return Vals{e.select(is_known, count[0], count[0] + 1)};
    });
  };
  columns.clear();
  const Val zero = e.index(0);
  e.store(e.fold(zero, function.size(vector), 1, {zero}, add_row)[0], function.counters(), zero);
}

} // namespace

extern const Schedule frontier_product{"frontier_product", matches_frontier_product,
                                       emit_frontier_product};

} // namespace spardial::kernels
