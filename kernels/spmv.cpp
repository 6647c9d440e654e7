// SpMV for short rows and long ones.
//
// Matches  y(i) = epilogue(reduce_j term(A(i,j), x(j), ...)), with any term and any reduction. A's
//          rows are compressed.
// Emits    for each row, where the CPU's gather is fast, or it has masks and the terms need none:
//            whole vectors of entries, then one masked vector, then the horizontal sum
//          and elsewhere:
//            fewer than 8 entries: one after another, unrolled, with an exit after each
//            more: two vectors at a time, x loaded lane by lane; the rest as a short row
// Why      A long row is bound by the latency of one sum, which the vectors break. A short one is
//          bound by its branches: unrolled, each has its own history and none jumps back.
#include "compiler/row_walker.hpp"
#include "kernels/schedule.hpp"

#include <algorithm>

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr int entries_per_step = 8;

bool matches(const Program& program) {
  return RowWalker::applies(program) && program.output == detail::Output::dense &&
         program.loop_count() == 2 && program.result().type.rank == 1;
}

struct RowReduction {
  RowWalker& rows;
  Emitter& e;
  const Point& row;
  Val end;

  [[nodiscard]] Val by_gathers(Val begin) const {
    constexpr int lanes = entries_per_step;
    const Val rest = begin + round_down(end - begin, lanes);
    const Val whole =
        e.fold(begin, rest, lanes, {rows.identity(lanes)}, [&](Val entry, const Vals& in) {
          return Vals{rows.accumulate(in[0], rows.at_gathered_entries(row, entry, lanes, {}))};
        })[0];
    const Val mask = e.first_lanes(end - rest, lanes);
    return rows.narrow(rows.accumulate(whole, rows.at_gathered_entries(row, rest, lanes, mask)));
  }

  // `count` is less than a step. It is compared with constants, which costs less than positions.
  [[nodiscard]] Val one_by_one(Val first, Val count, Val partial, int done = 0) const {
    if (done == entries_per_step - 1) {
      return partial;
    }
    const auto go_on = [&] {
      const Val next = rows.accumulate(partial, rows.at_entries(row, first + done));
      return Vals{one_by_one(first, count, next, done + 1)};
    };
    return e.branch(count < e.index(done + 1), [&] { return Vals{partial}; }, go_on)[0];
  }

  [[nodiscard]] Val by_vectors(Val begin) const {
    const int lanes = std::min(entries_per_step / 2, e.lanes_of(rows.reduction().type));
    const Val rest = begin + round_down(end - begin, entries_per_step);
    const Vals sums = e.fold(
        begin, rest, entries_per_step, Vals(2, rows.identity(lanes)), [&](Val entry, Vals partial) {
          for (int done = 0; done < entries_per_step; done += lanes) {
            Val& sum = partial[done / lanes % 2];
            sum = rows.accumulate(sum, rows.at_entries(row, entry + done, lanes));
          }
          return partial;
        });
    return one_by_one(rest, end - rest, rows.narrow(rows.combine(sums[0], sums[1])));
  }

  [[nodiscard]] Val by_loads(Val begin) const {
    return e.branch(
        end - begin < e.index(entries_per_step),
        [&] { return Vals{one_by_one(begin, end - begin, rows.identity())}; },
        [&] { return Vals{by_vectors(begin)}; })[0];
  }
};

void emit(KernelFunction& function, Pass /*pass*/) {
  Emitter& e = function.emitter();
  RowWalker rows(function);
  const bool gathers =
      (e.target().has_fast_gather && rows.can_gather()) ||
      (e.target().has_masks && RowWalker::ignores_columns(function.program(), rows.reduction()));
  rows.for_each_row([&](const Point& row, Val begin, Val end) {
    const RowReduction reduction{rows, e, row, end};
    const Val sum = gathers ? reduction.by_gathers(begin) : reduction.by_loads(begin);
    rows.store_dense(rows.epilogue(sum, row), row);
  });
}

} // namespace

const Schedule spmv{"spmv", matches, emit};

} // namespace spardial::kernels
