// A reduction of values that lie one after another: dot, norm, a dense matrix times a vector, a
// row's maximum, and the total of a sparse tensor.
//
// Matches  r(...) = epilogue(reduce term(...)), all dense, where the result's loops are outermost.
//          Or a number, whose terms read only the values of one sparse tensor without gaps.
// Emits    for each element of the result:
//            four vectors of partial results over the reduced loops, the last vector masked
//            r = epilogue(their horizontal combination)
//          The vectors have one lane unless the terms are contiguous along the last loop.
//          A number is reduced in parts of its first loop, which threads share.
// Why      One running sum is bound by its latency, and LLVM may not reorder it. Many also lose
//          less to rounding.
#include "compiler/emit/lanes.hpp"
#include "compiler/emit/matrix_walker.hpp"
#include "compiler/emit/schedule.hpp"

#include <algorithm>

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr int reduction_chains = 4;

bool matches_dense_reduction(const Statement& statement) {
  const detail::Loops& axes = statement.result().loops;
  const auto loads = sparse_loads(statement.formula);
  if (!PointEmitter::applies(statement, false) || loads.size() > 1) {
    return false;
  }
  if (loads.empty()) {
    return std::ranges::all_of(axes, [&](int loop) { return loop < std::ssize(axes); });
  }
  return axes.empty() && reads_only_values(statement.formula) &&
         !statement.tensors[loads[0]->id].layout.windowed;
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

  void emit() {
    f_.statement().result().type.rank > 0 || f_.statement().splittable ? each_element(0)
                                                                       : in_parts();
  }

private:
  Range whole(int loop) { return {e_.index(0), f_.extent(loop)}; }

  void finish(Val total) { points_.store_dense(points_.epilogue(total, at_), at_); }

  void each_element(int loop) {
    if (loop == f_.statement().result().type.rank) {
      finish(total(loop, whole(loop)));
      return;
    }
    e_.loop(e_.index(0), f_.extent(loop), 1, [&](Val coordinate) {
      at_.coordinates[loop] = coordinate;
      each_element(loop + 1);
    });
  }

  // The values of a sparse tensor are one loop, whatever its levels.
  Val total_of_part(Val part, Val parts) {
    const auto loads = sparse_loads(f_.statement().formula);
    if (loads.empty()) {
      return total(0, share_of(whole(0), part, parts));
    }
    const int tensor = loads[0]->id;
    const Range values = f_.statement().tensors[tensor].type.is_segmented()
                             ? MatrixWalker(points_, tensor).positions()
                             : Range{e_.index(0), f_.size(tensor)};
    return total(innermost_, share_of(values, part, parts));
  }

  void in_parts() {
    const auto [part, parts] = f_.part(detail::Parts::joined);
    const Val partial = f_.fixed_scratch(points_.reduction().type, 1);
    const auto join = [&] {
      return e_.fold(e_.index(1), parts, 1, {e_.load(partial, e_.index(0))},
                     [&](Val other, const Vals& sum) {
                       return Vals{points_.combine(sum[0], e_.load(partial, other))};
                     });
    };
    const Val sum =
        e_.branch(part < parts, [&] { return Vals{total_of_part(part, parts)}; }, join)[0];
    either((part < parts) & (e_.index(1) < parts), [&] { e_.store(sum, partial, part); },
           [&] { finish(sum); });
  }

  Val total(int loop, Range range) {
    const Vals sums = reduce(loop, range, Vals(reduction_chains, points_.identity(lanes_)));
    const Val half = points_.combine(sums[0], sums[1]);
    return points_.narrow(points_.combine(half, points_.combine(sums[2], sums[3])));
  }

  Val accumulate(Val partial, Val coordinate, Val mask) {
    Point point{at_.coordinates, coordinate, innermost_, lanes_, mask};
    point.coordinates[innermost_] = coordinate;
    return points_.accumulate(partial, point);
  }

  Vals reduce(int loop, Range range, const Vals& start) {
    const auto [first, last] = range;
    if (loop < innermost_) {
      return e_.fold(first, last, 1, start, [&](Val coordinate, const Vals& partial) {
        at_.coordinates[loop] = coordinate;
        return reduce(loop + 1, whole(loop + 1), partial);
      });
    }
    const std::int64_t step = std::int64_t{reduction_chains} * lanes_;
    const Val rest = first + round_down(last - first, step);
    Vals sums = e_.fold(first, rest, step, start, [&](Val coordinate, Vals partial) {
      for (std::int64_t chain = 0; chain < reduction_chains; ++chain) {
        partial[chain] = accumulate(partial[chain], coordinate + (chain * lanes_), {});
      }
      return partial;
    });
    sums[0] = e_.fold(rest, last, lanes_, {sums[0]}, [&](Val coordinate, const Vals& partial) {
      const Val mask = lanes_ > 1 ? e_.first_lanes(range.second - coordinate, lanes_) : Val();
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

extern const Schedule dense_reduction{"dense_reduction", matches_dense_reduction,
                                      emit_with<DenseReduction>};

} // namespace spardial::kernels
