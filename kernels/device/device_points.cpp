// A thread for each element of a dense result: SpMM on a device, and all that is dense.
//
// Matches  C(i,k,...) = epilogue(reduce_j,... term(A(i,j), B(j,k), ...)), where A is sparse by
//          rows; and any formula of dense tensors.
// Emits    for each element of C, on a thread of its own:
//            for each entry of row i, and each point of the other reduced loops: add the term
//            C[i, k, ...] = epilogue(sum)
// Why      Neighbouring threads have neighbouring k, so they share each entry of A, and their loads
//          of B and stores of C coalesce. Nothing passes between threads.
#include "kernels/device/device_schedule.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;
using detail::contains;

bool matches_device_points(const Statement& statement) {
  if (statement.output != detail::Output::dense || sparse_loads(statement.formula).empty()) {
    return statement.output == detail::Output::dense;
  }
  const Formula* reduction = statement.reduction();
  const auto shape = reduction == nullptr ? std::nullopt : row_shape(statement, *reduction);
  return shape && contains(statement.result().loops, shape->row_loop) &&
         contains(reduction->loops, shape->column_loop);
}

Val reduce_at(PointEmitter& points, const Point& point) {
  KernelFunction& f = points.function();
  detail::Loops dense = points.reduction().loops;
  std::ranges::sort(dense);
  const auto shape = row_shape(f.statement(), points.reduction());
  if (!shape) {
    return accumulate_over(points, dense, point, points.identity());
  }
  std::erase(dense, shape->column_loop);
  const StoredRow row(f, *shape, point);
  const auto add_entry = [&](Val position, const Vals& partial) {
    return Vals{accumulate_over(points, dense, row.at(position), partial[0])};
  };
  return f.emitter().fold(row.begin(), row.end(), 1, {points.identity()}, add_entry)[0];
}

void emit_device_points(const Threads& threads, int /*launch*/) {
  const Statement& statement = threads.function().statement();
  PointEmitter points(threads.function());
  detail::Loops loops = statement.result().loops;
  std::ranges::stable_partition(
      loops, [&](int loop) { return !statement.result().has_unit_stride(loop); });
  threads.for_each_point(loops, [&](const Vals& coordinates) {
    const Point point{coordinates};
    const Val reduced = statement.reduction() == nullptr ? Val() : reduce_at(points, point);
    points.store_dense(points.epilogue(reduced, point), point);
  });
}

} // namespace

extern const Schedule device_points{"device_points", if_pointwise<matches_device_points>,
                                    on_threads<emit_device_points>};

} // namespace spardial::kernels
