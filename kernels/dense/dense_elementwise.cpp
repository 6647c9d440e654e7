// A function of dense elements that takes many instructions.
//
// Matches  C(i,j,...) = f(X(i,j,...), u(i), ...), all dense with any strides, where f has a real
//          exp, log, pow, sin, cos or tanh, or a complex product, root or exponential.
// Emits    for each row: two vectors at a time, and then masked vectors, or scalars if strided
// Why      LLVM does not vectorise a loop with strides or a sine's branch, and ends each row with
//          scalars. A second vector hides the latency of a polynomial's dependent steps.
//          Complex numbers stay interleaved, where LLVM would take their parts apart.
#include "compiler/emit/point_emitter.hpp"
#include "compiler/emit/schedule.hpp"
#include "support/element_types.hpp"

#include <algorithm>

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr int vectors_per_step = 2;

bool is_costly(const Formula& node) {
  if (is_complex(node.type)) {
    return node.is(Function::multiply) || node.is(Function::sqrt) || node.is(Function::exp);
  }
  return node.is(Kind::function) && node.function >= Function::pow &&
         node.function <= Function::cos && node.function != Function::sqrt;
}

bool matches_dense_elementwise(const Statement& statement) {
  bool has_costly = false;
  for_each_node(statement.formula, [&](const Formula& node) { has_costly |= is_costly(node); });
  const int loops = statement.loop_count();
  return has_costly && !computes_lane_by_lane(statement.formula) && is_schedulable(statement) &&
         statement.reduction() == nullptr && statement.output == detail::Output::dense &&
         sparse_loads(statement.formula).empty() && loops > 0 &&
         std::ssize(statement.result().distinct_loops()) == loops;
}

class DenseElementwise {
public:
  explicit DenseElementwise(KernelFunction& function)
      : f_(function), e_(function.emitter()), points_(function),
        innermost_(function.statement().loop_count() - 1), coordinates_(innermost_ + 1) {
    for_each_node(f_.statement().formula, [&](const Formula& node) {
      lanes_ = is_costly(node) ? std::min(lanes_, e_.lanes_of(node.type)) : lanes_;
    });
  }

  void emit(int loop = 0) {
    const Val extent = f_.extent(loop);
    if (loop < innermost_) {
      e_.loop(e_.index(0), extent, 1, [&](Val coordinate) {
        coordinates_[loop] = coordinate;
        emit(loop + 1);
      });
      return;
    }
    const int step = vectors_per_step * lanes_;
    const Val whole = round_down(extent, step);
    e_.loop(e_.index(0), whole, step, [&](Val first) { compute(first, step, {}); });
    if (all_are_contiguous(f_.statement(), innermost_)) {
      e_.loop(whole, extent, lanes_,
              [&](Val first) { compute(first, lanes_, e_.first_lanes(extent - first, lanes_)); });
    } else {
      e_.loop(whole, extent, 1, [&](Val first) { compute(first, 1, {}); });
    }
  }

private:
  void compute(Val first, int lanes, Val mask) {
    Point point{coordinates_, {}, innermost_, lanes, mask};
    point.coordinates[innermost_] = first;
    points_.store_dense(points_.epilogue({}, point), point);
  }

  KernelFunction& f_;
  Emitter& e_;
  PointEmitter points_;
  int innermost_;
  Vals coordinates_;
  int lanes_ = e_.lanes_of(ElementType::f32);
};

} // namespace

extern const Schedule dense_elementwise{"dense_elementwise", matches_dense_elementwise,
                                        emit_with<DenseElementwise>};

} // namespace spardial::kernels
