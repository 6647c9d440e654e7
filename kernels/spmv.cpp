#include "compiler/row_walker.hpp"
#include "kernels/schedule.hpp"

#include <cstdlib>

namespace spardial::kernels {
namespace {

using namespace compiler;

int knob(const char* name, int fallback) { const char* v = std::getenv(name); return v ? std::atoi(v) : fallback; }

bool matches(const Program& program) {
  return RowWalker::applies(program) && program.output == detail::Output::dense &&
         program.loop_count() == 2 && program.result().type.rank == 1;
}

Val reduce_by_gathers(RowWalker& rows, Emitter& e, const Point& row, Val begin, Val end) {
  const int lanes = 8;
  const Val whole_end = begin + round_down(end - begin, lanes);
  const Val whole = e.fold(begin, whole_end, lanes, {rows.identity(lanes)}, [&](Val entry, const Vals& in) {
    return Vals{rows.accumulate(in[0], rows.at_gathered_entries(row, entry, lanes, {}))};
  })[0];
  const Val mask = e.first_lanes(end - whole_end, lanes);
  const Val last = rows.accumulate(whole, rows.at_gathered_entries(row, whole_end, lanes, mask));
  return rows.narrow(e.select(mask, last, whole));
}

Val reduce_by_loads(RowWalker& rows, Emitter& e, const Point& row, Val begin, Val end) {
  const int lanes = knob("LANES", 4);
  const int chains = knob("CHAINS", 2);
  const int step = lanes * chains;
  const auto one_by_one = [&](Val first, Val partial) {
    return e.fold(first, end, 1, {partial}, [&](Val entry, const Vals& in) {
      return Vals{rows.accumulate(in[0], rows.at_entries(row, entry))};
    })[0];
  };
  const auto by_bits = [&](Val first, Val partial, int top) {
    for (int count = top; count >= 1; count /= 2) {
      const Vals next = e.branch(end - first < e.index(count), [&] { return Vals{first, partial}; }, [&] {
        Val sum = partial;
        if (count > 1 && knob("VT", 0)) sum = rows.combine(sum, rows.narrow(rows.accumulate(rows.identity(count), rows.at_entries(row, first, count))));
        else for (int k = 0; k < count; ++k) sum = rows.accumulate(sum, rows.at_entries(row, first + k));
        return Vals{first + count, sum};
      });
      first = next[0];
      partial = next[1];
    }
    return partial;
  };
  const std::function<Val(Val, Val, int)> ladder = [&](Val first, Val partial, int left) -> Val {
    if (left == 0) return partial;
    return e.branch(first == end, [&] { return Vals{partial}; }, [&] {
      return Vals{ladder(first + 1, rows.accumulate(partial, rows.at_entries(row, first)), left - 1)};
    })[0];
  };
  const auto tail = [&](Val first, Val partial, int mode, int below) {
    return mode == 0 ? one_by_one(first, partial) : mode == 1 ? by_bits(first, partial, below / 2) : ladder(first, partial, below - 1);
  };
  const int threshold = knob("SHORT", step);
  return e.branch(end - begin < e.index(threshold), [&] { return Vals{tail(begin, rows.identity(), knob("HEAD", 0), threshold)}; }, [&] {
    const Val whole_end = begin + round_down(end - begin, step);
    const Vals sums = e.fold(begin, whole_end, step, Vals(chains, rows.identity(lanes)), [&](Val entry, const Vals& in) {
      Vals next;
      for (int chain = 0; chain < chains; ++chain) {
        next.push_back(rows.accumulate(in[chain], rows.at_entries(row, entry + (chain * lanes), lanes)));
      }
      return next;
    });
    Val total = sums[0];
    for (int chain = 1; chain < chains; ++chain) total = rows.combine(total, sums[chain]);
    return Vals{tail(whole_end, rows.narrow(total), knob("TAIL", 0), step)};
  })[0];
}

void emit(KernelFunction& function) {
  Emitter& e = function.emitter();
  RowWalker rows(function);
  const Access& sparse = rows.sparse();
  const bool gathers = (e.target().has_fast_gather || knob("GATHER", 0)) && !sparse.layout.windowed &&
                       sparse.type.index != ElementType::u32 && rows.terms_are_contiguous(1);
  rows.for_each_row([&](const Point& row, Val begin, Val end) {
    const Val sum = (gathers ? reduce_by_gathers : reduce_by_loads)(rows, e, row, begin, end);
    rows.store_dense(rows.epilogue(sum, row), row);
  });
}

} // namespace

const Schedule spmv{"spmv", matches, emit};

} // namespace spardial::kernels
