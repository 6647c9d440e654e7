// A triangular solve in place. Linalg cannot state it, so it has no general path.
//
// Matches  x(i) = epilogue(sum_j term(S(i,j), x(j)) where j < i), or where i < j. S is CSR, and
//          stores no other entries. The calls' ranges must follow each other, on one thread.
// Emits    for each row, from the first or from the last:
//            four sums over the entries far from the diagonal, then the nearest one by one
// Why      The nearest entries wait for the rows just solved. The others need not wait with them.
#include "ir/substitution.hpp"
#include "compiler/emit/point_emitter.hpp"
#include "compiler/emit/schedule.hpp"
#include "compiler/emit/segments.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr int row_chains = 4;

void emit_substitution(KernelFunction& function, Phase /*phase*/) {
  Emitter& e = function.emitter();
  Formula reduction = *function.statement().reduction();
  const Formula filtered = reduction.operands[0];
  const bool is_backward = detail::is_backward(function.statement());
  reduction.operands[0] = filtered.operands[0];
  const Segments rows(function, sparse_loads(reduction)[0]->id);
  PointEmitter points(function, reduction);

  const auto [first, last] = function.share({0});
  e.loop(first, last, 1, [&](Val position) {
    const Val row = is_backward ? function.extent(0) - position + -1 : position;
    const auto [begin, end] = rows.bounds(row);
    const auto add = [&](Val partial, Val step) {
      const Val entry = is_backward ? end - step + -1 : begin + step;
      return points.accumulate(partial, {{row, rows.column(entry)}, entry});
    };
    const Val zero = e.index(0);
    const Val far = round_down(maximum(end - begin, e.index(1)) + -1, row_chains);
    const auto by_chains = [&] {
      const Vals sums = e.fold(zero, far, row_chains, Vals(row_chains, points.identity()),
                               [&](Val step, Vals partial) {
                                 for (int chain = 0; chain < row_chains; ++chain) {
                                   partial[chain] = add(partial[chain], step + chain);
                                 }
                                 return partial;
                               });
      const Val half = points.combine(sums[0], sums[1]);
      return Vals{points.combine(half, points.combine(sums[2], sums[3]))};
    };
    const Vals start = e.branch(zero < far, by_chains, [&] { return Vals{points.identity()}; });
    const Vals sum = e.fold(far, end - begin, 1, start, [&](Val step, const Vals& partial) {
      return Vals{add(partial[0], step)};
    });
    const Point point{{row, zero}};
    points.store_dense(points.epilogue(sum[0], point), point);
  });
}

} // namespace

extern const Schedule substitution{"substitution", detail::is_substitution, emit_substitution,
                                   true};

} // namespace spardial::kernels
