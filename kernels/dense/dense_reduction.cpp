// A reduction of dense data: dot, norm, a matrix times a vector, a row's maximum.
//
// Matches  r(...) = epilogue(reduce term(...)), all dense, where the result's loops are outermost.
// Emits    for each element of the result:
//            four vectors of partial results over the reduced loops, the last vector masked
//            r = epilogue(their horizontal combination)
//          The vectors have one lane unless the terms are real, and contiguous along the last loop.
// Why      One running sum is bound by its latency, and LLVM may not reorder it. Many also lose
//          less to rounding.
#include "compiler/emit/point_emitter.hpp"
#include "compiler/emit/schedule.hpp"

#include <algorithm>

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr int reduction_chains = 4;

bool matches_dense_reduction(const Statement& statement) {
  const detail::Loops& axes = statement.result().loops;
  return PointEmitter::applies(statement, false) && sparse_loads(statement.formula).empty() &&
         std::ranges::all_of(axes, [&](int loop) { return loop < std::ssize(axes); });
}

class DenseReduction {
public:
  explicit DenseReduction(KernelFunction& function)
      : f_(function), e_(function.emitter()), points_(function),
        innermost_(function.statement().loop_count() - 1),
        lanes_(PointEmitter::applies(f_.statement()) &&
                       terms_are_contiguous(f_.statement(), innermost_)
                   ? e_.lanes_of(points_.reduction().type)
                   : 1),
        at_{Vals(innermost_ + 1)} {}

  void each_element(int loop = 0) {
    if (loop < f_.statement().result().type.rank) {
      e_.loop(e_.index(0), f_.extent(loop), 1, [&](Val coordinate) {
        at_.coordinates[loop] = coordinate;
        each_element(loop + 1);
      });
      return;
    }
    const Vals sums = reduce(loop, Vals(reduction_chains, points_.identity(lanes_)));
    const Val half = points_.combine(sums[0], sums[1]);
    const Val total = points_.narrow(points_.combine(half, points_.combine(sums[2], sums[3])));
    points_.store_dense(points_.epilogue(total, at_), at_);
  }

private:
  Val accumulate(Val partial, Val coordinate, Val mask) {
    Point point{at_.coordinates, {}, innermost_, lanes_, mask};
    point.coordinates[innermost_] = coordinate;
    return points_.accumulate(partial, point);
  }

  Vals reduce(int loop, const Vals& start) {
    const Val extent = f_.extent(loop);
    if (loop < innermost_) {
      return e_.fold(e_.index(0), extent, 1, start, [&](Val coordinate, const Vals& partial) {
        at_.coordinates[loop] = coordinate;
        return reduce(loop + 1, partial);
      });
    }
    const std::int64_t step = std::int64_t{reduction_chains} * lanes_;
    const Val whole = round_down(extent, step);
    Vals sums = e_.fold(e_.index(0), whole, step, start, [&](Val coordinate, Vals partial) {
      for (std::int64_t chain = 0; chain < reduction_chains; ++chain) {
        partial[chain] = accumulate(partial[chain], coordinate + (chain * lanes_), {});
      }
      return partial;
    });
    sums[0] = e_.fold(whole, extent, lanes_, {sums[0]}, [&](Val coordinate, const Vals& partial) {
      const Val mask = lanes_ > 1 ? e_.first_lanes(extent - coordinate, lanes_) : Val();
      return Vals{accumulate(partial[0], coordinate, mask)};
    })[0];
    return sums;
  }

  KernelFunction& f_;
  Emitter& e_;
  PointEmitter points_;
  int innermost_;
  int lanes_;
  Point at_;
};

} // namespace

extern const Schedule dense_reduction{
    "dense_reduction", matches_dense_reduction,
    [](KernelFunction& function, Phase /*phase*/) { DenseReduction(function).each_element(); }};

} // namespace spardial::kernels
