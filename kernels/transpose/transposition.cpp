// CSR to CSC and back: a counting sort of the entries.
//
// Matches  T(i,j) = f(S(i,j), ...), where S is compressed by i without gaps, and T by j.
// Emits    for this call's part of the entries, which has counters of its own: a pass that counts
//          each j, and a pass that puts each entry at its j's next place. In a large matrix that
//          prefetches the counter of a far entry and the places of a nearer one.
// Why      Both stores of an entry may miss the cache, and a processor waits for only a few stores
//          at once.
#include "compiler/emit/lanes.hpp"
#include "compiler/emit/matrix_walker.hpp"
#include "compiler/emit/schedule.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr std::int64_t stores_ahead = 32;
// The places of so few columns stay in the first-level cache, and so few entries or counters in the
// second.
constexpr std::int64_t max_cached_columns = 256;
constexpr std::int64_t max_cached_entries = 1 << 16;
constexpr std::int64_t max_cached_counters = 1 << 16;

bool matches_transposition(const Statement& statement) {
  const auto loads = sparse_loads(statement.formula);
  if (statement.output != detail::Output::scattered_segments || loads.size() != 1) {
    return false;
  }
  const Access& source = statement.tensors[loads[0]->id];
  return is_pointwise(statement.formula) && statement.reduction() == nullptr &&
         source.type.is_segmented() && !source.layout.windowed;
}

void emit_transposition(KernelFunction& function, Phase phase) {
  Emitter& e = function.emitter();
  PointEmitter points(function);
  const Segments rows(function, sparse_loads(function.statement().formula)[0]->id);
  const MatrixWalker walker(points, rows.tensor());
  const auto [part, parts] = function.part(detail::Parts::independent);
  const Range own = share_of(walker.positions(), part, parts);
  const Val counters = function.counters(function.statement().result().type.offset);
  const auto take_place = [&](Val column) {
    const Val place = e.load(counters, column);
    e.store(place + number_like(place, 1), counters, column);
    return e.to_index(place);
  };
  if (phase == Phase::symbolic) {
    for_each_vector(own, own.second, 4, [&](Val first, int count) {
      for (int step = 0; step < count; ++step) {
        take_place(rows.column(first + step));
      }
    });
    return;
  }
  const auto place_entry = [&](const Point& point) {
    const Val place = take_place(point.coordinates[1]);
    e.store(e.from_index(point.coordinates[0], function.statement().result().type.index),
            function.indices(0, 1), place);
    e.store(points.epilogue({}, point), function.values(0), place);
  };
  const Val last_ahead = maximum(own.second + (-2 * stores_ahead), own.first);
  const Val prefetched = e.select((e.index(max_cached_columns) < function.extent(1)) &
                                      (e.index(max_cached_entries) < function.size(rows.tensor())),
                                  last_ahead, own.first);
  walker.for_each_entry({own.first, prefetched}, [&](const Point& point) {
    e.when(e.index(max_cached_counters) < function.extent(1),
           [&] { e.prefetch(counters, rows.column(point.entry + (2 * stores_ahead))); });
    const Val soon = e.to_index(e.load(counters, rows.column(point.entry + stores_ahead)));
    e.prefetch(function.indices(0, 1), soon);
    e.prefetch(function.values(0), soon);
    place_entry(point);
  });
  walker.for_each_entry({prefetched, own.second}, place_entry);
}

} // namespace

extern const Schedule transposition{.name = "transposition",
                                    .matches = matches_transposition,
                                    .emit = emit_transposition,
                                    .scatters = true};

} // namespace spardial::kernels
