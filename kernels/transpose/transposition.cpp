// CSR to CSC and back: a counting sort of the entries.
//
// Matches  T(i,j) = f(S(i,j), ...), where S is compressed by i without gaps, and T by j.
// Emits    a pass that counts each j, and a pass that puts each entry at its j's next place, having
//          prefetched the counter of a far entry and the places of a nearer one
// Why      Both stores of an entry may miss the cache, and a processor waits for only a few stores
//          at once.
#include "compiler/emit/point_emitter.hpp"
#include "compiler/emit/schedule.hpp"
#include "compiler/emit/segments.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr std::int64_t stores_ahead = 16;

bool matches_transposition(const Statement& statement) {
  const auto loads = sparse_loads(statement.formula);
  if (statement.output != detail::Output::scattered_segments || loads.size() != 1) {
    return false;
  }
  const Access& source = statement.tensors[loads[0]->id];
  return is_schedulable(statement, false) && statement.reduction() == nullptr &&
         !statement.formula.is(Kind::filter) && source.type.is_segmented() &&
         !source.layout.windowed;
}

void emit_transposition(KernelFunction& function, Phase phase) {
  Emitter& e = function.emitter();
  PointEmitter points(function);
  const Segments rows(function, sparse_loads(function.statement().formula)[0]->id);
  const Val zero = e.index(0);
  const Val counters = function.counters();
  const Val end = rows.start(function.extent(0));
  const auto take_place = [&](Val column) {
    const Val place = e.load(counters, column);
    e.store(place + 1, counters, column);
    return place;
  };
  if (phase == Phase::symbolic) {
    e.loop(rows.start(zero), end, 1, [&](Val entry) { take_place(rows.column(entry)); });
    return;
  }
  e.loop(zero, function.extent(0), 1, [&](Val row) {
    const auto [first, last] = rows.bounds(row);
    e.loop(first, last, 1, [&](Val entry) {
      e.when(entry + (2 * stores_ahead) < end, [&] {
        e.prefetch(counters, rows.column(entry + (2 * stores_ahead)));
        const Val soon = e.load(counters, rows.column(entry + stores_ahead));
        e.prefetch(function.indices(0, 1), soon);
        e.prefetch(function.values(0), soon);
      });
      const Val column = rows.column(entry);
      const Val place = take_place(column);
      e.store(e.from_index(row, function.statement().result().type.index), function.indices(0, 1),
              place);
      e.store(points.epilogue({}, {{row, column}, entry}), function.values(0), place);
    });
  });
}

} // namespace

extern const Schedule transposition{"transposition", matches_transposition, emit_transposition};

} // namespace spardial::kernels
