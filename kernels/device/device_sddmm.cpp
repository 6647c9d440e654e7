// SDDMM on a device, and any other result on the pattern of a CSR or CSC matrix.
//
// Matches  P(i,j) = epilogue(S(i,j), reduce_k term(U(i,k), V(j,k), ...)), with or without the
//          reduction.
// Emits    for each row, on a team:
//            for a few entries at once, each on `lanes` threads:
//              they share the reduction; the first stores the entry
//          and without a reduction, as device_spmv, a thread for every lanes-th entry of a row
// Why      The threads of an entry read one stretch of V's row together, and U's row stays in
//          cache.
#include "kernels/device/device_schedule.hpp"
#include "kernels/device/shared_reduction.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr int terms_per_thread = 8;

bool matches_device_sddmm(const Statement& statement) {
  const Formula* reduction = statement.reduction();
  return statement.output == detail::Output::shared_pattern &&
         statement.result().type.is_segmented() && row_shape(statement, statement.formula) &&
         (reduction == nullptr || (reduction->loops.size() == 1 && !reduction->sparse));
}

void emit_device_sddmm(const Threads& threads, int /*launch*/) {
  KernelFunction& f = threads.function();
  Emitter& e = f.emitter();
  const Statement& statement = f.statement();
  PointEmitter points(f);
  const RowShape shape = row_shape(statement, statement.formula).value_or(RowShape{});
  const auto row_at = [&](Val row) {
    return StoredRow(f, shape, {Vals(statement.loop_count(), row)});
  };
  const auto store = [&](Val reduced, const Point& point) {
    e.store(points.epilogue(reduced, point), f.values(0), point.entry);
  };

  if (statement.reduction() == nullptr) {
    const Val lanes = f.index_parameter({Parameter::Role::lanes, shape.tensor});
    threads.for_each_in_groups(shape.row_loop, lanes, [&](Val at, Val place, Val is_own) {
      const StoredRow row = row_at(at);
      loop_by(row.begin() + place, e.select(is_own, row.end(), row.begin()), lanes,
              [&](Val entry) { store({}, row.at(entry)); });
    });
    return;
  }
  const int lanes = threads_along(threads, points.reduction().loops[0], terms_per_thread);
  threads.for_each_in_teams(f.extent(shape.row_loop), {shape.row_loop}, 1, [&](Val at) {
    const StoredRow row = row_at(at);
    e.loop(row.begin(), row.end(), threads.team() / lanes, [&](Val first) {
      const Val entry = first + (threads.lane() / lanes);
      const Point point = row.at(minimum(entry, row.end() + -1));
      const Val reduced = reduce_on_lanes(threads, points, point, lanes);
      const Val exists = entry < row.end();
      e.when(e.select(exists, threads.lane() % lanes == e.index(0), exists),
             [&] { store(reduced, point); });
    });
  });
}

} // namespace

extern const Schedule device_sddmm{"device_sddmm", if_pointwise<matches_device_sddmm>,
                                   on_threads<emit_device_sddmm>};

} // namespace spardial::kernels
