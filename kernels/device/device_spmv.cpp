// SpMV on a device, with as many threads for a row as its length is worth.
//
// Matches  y(i) = epilogue(reduce_j term(A(i,j), x(j), ...)), where A is sparse by rows, or all are
//          dense and contiguous along j.
// Emits    for each row, on `lanes` neighbouring threads:
//            each reduces every lanes-th entry; they exchange their results; the first stores
// Why      Neighbours read neighbouring entries, which is one transaction. The runtime sets `lanes`
//          by the mean length of a row: one thread for short rows, and a whole warp for long ones.
#include "kernels/device/device_schedule.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;

bool matches_device_spmv(const Statement& statement) {
  const Formula* reduction = statement.reduction();
  if (reduction == nullptr || statement.output != detail::Output::dense ||
      statement.loop_count() != 2 || statement.result().type.rank != 1) {
    return false;
  }
  if (sparse_loads(statement.formula).empty()) {
    return terms_are_contiguous(statement, reduction->loops[0]);
  }
  const auto shape = row_shape(statement, *reduction);
  return shape && shape->row_loop == statement.result().loops[0];
}

void emit_device_spmv(const Threads& threads, int /*launch*/) {
  KernelFunction& f = threads.function();
  Emitter& e = f.emitter();
  PointEmitter points(f);
  const auto shape = row_shape(f.statement(), points.reduction());
  const int row_loop = f.statement().result().loops[0];
  const Val lanes =
      shape ? f.index_parameter({Parameter::Role::lanes, shape->tensor}) : e.index(threads.team());

  threads.for_each_in_groups(row_loop, lanes, [&](Val row, Val place, Val is_own) {
    const Point point{Vals(2, row)};
    const auto entries = shape ? std::optional(StoredRow(f, *shape, point)) : std::nullopt;
    const auto add_term = [&](Val position, const Vals& partial) {
      Point term = entries ? entries->at(position) : point;
      if (!entries) {
        term.coordinates[1 - row_loop] = position;
      }
      return Vals{points.accumulate(partial[0], term)};
    };
    const Val first = entries ? entries->begin() + place : place;
    const Val end = entries ? entries->end() : f.extent(1 - row_loop);
    const Val partial = fold_by(first, end, lanes, {points.identity()}, add_term)[0];
    const Val reduced =
        threads.reduce(partial, lanes, [&](Val a, Val b) { return points.combine(a, b); });
    e.when(e.select(is_own, place == e.index(0), is_own),
           [&] { points.store_dense(points.epilogue(reduced, point), point); });
  });
}

} // namespace

extern const Schedule device_spmv{"device_spmv", if_pointwise<matches_device_spmv>,
                                  on_threads<emit_device_spmv>};

} // namespace spardial::kernels
