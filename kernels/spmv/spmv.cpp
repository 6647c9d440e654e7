// SpMV for short rows and long ones.
//
// Matches  y(i) = epilogue(reduce_j term(A(i,j), x(j), ...)), with any term and any reduction. A's
//          rows are compressed. A sum over a triangle or a diagonal seeks that in each sorted row.
// Emits    for each row, where the CPU's gather is fast, or it has masks and the terms need none:
//            whole vectors of entries, then one masked vector, then the horizontal sum
//          where it has masks, and a sample shows rows to be long or uneven, x loaded lane by lane:
//            up to 4 entries: one masked vector
//            more: two vectors at a time, of which the last two are masked
//            Lanes past a row's end take the next row's columns, so the array's last entries go
//            one after another.
//          and elsewhere:
//            fewer than 8 entries: one after another, unrolled, with an exit after each
//            more: two vectors at a time, x loaded lane by lane; the rest as a short row
// Why      A long row is bound by the latency of one sum, which the vectors break. A short one is
//          bound by its branches: a mask needs none, and unrolled, each has its own history.
#include "compiler/emit/lanes.hpp"
#include "compiler/emit/row_walker.hpp"
#include "compiler/emit/schedule.hpp"
#include "compiler/emit/segments.hpp"

#include <algorithm>

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr int entries_per_step = 8;
constexpr int max_unsought_entries = 14;
constexpr int rows_per_choice = 256;
constexpr std::int64_t sampled_rows = 16;

bool matches_spmv(const Statement& statement) {
  return RowWalker::applies(within_band(statement)) && statement.output == detail::Output::dense &&
         statement.loop_count() == 2 && statement.result().type.rank == 1;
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

  // Two partial results, of whole steps.
  [[nodiscard]] Vals by_steps(Val begin, Val rest, int lanes) const {
    return e.fold(begin, rest, entries_per_step, Vals(2, rows.identity(lanes)),
                  [&](Val entry, Vals partial) {
                    for (int done = 0; done < entries_per_step; done += lanes) {
                      Val& sum = partial[done / lanes % 2];
                      sum = rows.accumulate(sum, rows.at_entries(row, entry + done, lanes));
                    }
                    return partial;
                  });
  }

  // `stored` is the number of entries in the whole matrix.
  [[nodiscard]] Val by_masks(Val begin, Val stored) const {
    constexpr int lanes = entries_per_step / 2;
    const auto masked = [&](Val partial, Val first) {
      Point entries = rows.at_entries(row, first, lanes);
      entries.mask = e.first_lanes(end - first, lanes);
      return rows.accumulate(partial, entries);
    };
    const Val last_start = stored - e.index(entries_per_step);
    const auto longer = [&] {
      const Val rest =
          begin + round_down(maximum(end - begin - e.index(1), e.index(0)), entries_per_step);
      const Vals sums = by_steps(begin, rest, lanes);
      const auto singly = [&] {
        return e.fold(rest, end, 1, {rows.narrow(rows.combine(sums[0], sums[1]))},
                      [&](Val entry, const Vals& sum) {
                        return Vals{rows.accumulate(sum[0], rows.at_entries(row, entry))};
                      });
      };
      return e.branch(last_start < rest, singly, [&] {
        return Vals{
            rows.narrow(rows.combine(masked(sums[0], rest), masked(sums[1], rest + lanes)))};
      });
    };
    return e.branch((end - begin < e.index(lanes + 1)) & (begin < last_start),
                    [&] { return Vals{rows.narrow(masked(rows.identity(lanes), begin))}; },
                    longer)[0];
  }

  [[nodiscard]] Val by_vectors(Val begin) const {
    const int lanes = std::min(entries_per_step / 2, e.lanes_of(rows.reduction().type));
    const Val rest = begin + round_down(end - begin, entries_per_step);
    const Vals sums = by_steps(begin, rest, lanes);
    return one_by_one(rest, end - rest, rows.narrow(rows.combine(sums[0], sums[1])));
  }

  [[nodiscard]] Val by_loads(Val begin) const {
    return e.branch(
        end - begin < e.index(entries_per_step),
        [&] { return Vals{one_by_one(begin, end - begin, rows.identity())}; },
        [&] { return Vals{by_vectors(begin)}; })[0];
  }
};

// Whether the rows just before this one are long or vary in length, so that branches on their
// lengths would be mispredicted. They may lie before the range, but not before the matrix.
Val follows_uneven_rows(const Segments& matrix, Val row) {
  Emitter& e = row.emitter();
  const auto length = [&](Val of) { return matrix.start(of + 1) - matrix.start(of); };
  const Val first = row - e.index(sampled_rows);
  const Val changes =
      e.fold(e.index(1), e.index(sampled_rows), 1, {e.index(0)}, [&](Val k, const Vals& count) {
        const Val is_same = length(first + k) == length(first + k - e.index(1));
        return Vals{count[0] + e.select(is_same, e.index(0), e.index(1))};
      })[0];
  const Val entries = matrix.start(row) - matrix.start(first);
  return (e.index(sampled_rows / 4) < changes) |
         (e.index(sampled_rows * 2 * entries_per_step) < entries);
}

// From the end of a row that lies in a triangle, until an entry does not.
Val reduce_until_edge(RowWalker& rows, const Point& row, Range own, Val partial, int done) {
  const auto& band = rows.band();
  if (!band || done == max_unsought_entries) {
    return partial;
  }
  const bool is_forwards = band->side == detail::Band::Side::first;
  const auto stop = [&] { return Vals{partial}; };
  const auto look = [&] {
    const Point entry =
        rows.at_entries(row, is_forwards ? own.first + done : own.second + (-1 - done));
    const auto go_on = [&] {
      return Vals{reduce_until_edge(rows, row, own, rows.accumulate(partial, entry), done + 1)};
    };
    return partial.emitter().branch(rows.holds(band->condition, entry), go_on, stop);
  };
  Emitter& e = partial.emitter();
  return e.branch(own.second - own.first < e.index(done + 1), stop, look)[0];
}

// Seeking the edge would take longer than a short row does.
Val reduce_triangle(RowWalker& rows, const Point& row, Range own, bool gathers) {
  Emitter& e = own.first.emitter();
  const auto sought = [&] {
    const Range inside = rows.in_band(row, own);
    const RowReduction reduction{rows, e, row, inside.second};
    return Vals{gathers ? reduction.by_gathers(inside.first) : reduction.by_vectors(inside.first)};
  };
  return e.branch(e.index(max_unsought_entries) < own.second - own.first, sought,
                  [&] { return Vals{reduce_until_edge(rows, row, own, rows.identity(), 0)}; })[0];
}

// What a sum of integers adds for each entry, if that is the same for all, as in a count.
const Formula* constant_term(const Formula& reduction) {
  const Formula& term = reduction.operands[0];
  const bool is_masked = term.is(Kind::apply) && term.operands.size() == 3 &&
                         term.operands[2] == detail::placeholder(1, term.type);
  return reduction.is_sum() && is_integer(reduction.type) && is_masked &&
                 loops_of(term.operands[1]).empty()
             ? &term.operands[1]
             : nullptr;
}

void emit_spmv(KernelFunction& function, Phase /*phase*/) {
  Emitter& e = function.emitter();
  RowWalker rows(function);
  const Segments matrix(function, sparse_loads(function.statement().formula)[0]->id);
  const auto reduce_rows = [&](Val first, Val last, const auto& reduce) {
    rows.for_each_row(first, last, [&](const Point& row, Val begin, Val end) {
      rows.store_dense(rows.epilogue(reduce(RowReduction{rows, e, row, end}, begin), row), row);
    });
  };
  const Val zero = e.index(0);
  if (const Formula* term = constant_term(rows.reduction())) {
    reduce_rows(zero, function.extent(0), [&](const RowReduction& row, Val begin) {
      const ElementType type = rows.reduction().type;
      const Val length = e.from_index(row.end - begin, ElementType::i64);
      return e.call(Function::multiply, type,
                    {e.convert(length, ElementType::i64, type),
                     e.convert(rows.evaluate(*term, row.row), term->type, type)});
    });
    return;
  }
  const bool gathers =
      (e.target().has_fast_gather && rows.can_gather()) ||
      (e.target().has_masks && RowWalker::ignores_columns(function.statement(), rows.reduction()));
  if (rows.band() && rows.band()->side != detail::Band::Side::once) {
    rows.for_each_whole_row(zero, function.extent(0), [&](const Point& row, Val begin, Val end) {
      rows.store_dense(rows.epilogue(reduce_triangle(rows, row, {begin, end}, gathers), row), row);
    });
    return;
  }
  // Masks read past a row's end, where a windowed matrix may hold anything.
  if (gathers || !e.target().has_masks || matrix.access().layout.windowed) {
    reduce_rows(zero, function.extent(0), [&](const RowReduction& row, Val begin) {
      return gathers ? row.by_gathers(begin) : row.by_loads(begin);
    });
    return;
  }
  // Groups are counted from the matrix's first row, so that no sum depends on the range.
  const Val start = e.to_index(function.coordinate(0, zero));
  const Val stop = start + function.extent(0);
  e.loop(round_down(start, rows_per_choice), stop, rows_per_choice, [&](Val group) {
    const Val masks =
        and_then(zero < group, [&] { return follows_uneven_rows(matrix, group - start); });
    reduce_rows(maximum(group, start) - start, minimum(group + rows_per_choice, stop) - start,
                [&](const RowReduction& row, Val begin) {
                  return e.branch(
                      masks,
                      [&] { return Vals{row.by_masks(begin, function.size(matrix.tensor()))}; },
                      [&] { return Vals{row.by_loads(begin)}; })[0];
                });
  });
}

} // namespace

extern const Schedule spmv{"spmv", matches_spmv, emit_spmv};

} // namespace spardial::kernels
