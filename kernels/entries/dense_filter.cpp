// The elements of a dense matrix that meet a condition, which is mostly that they are not 0.
//
// Matches  C(i,j) = filter(X(i,j), condition). C is compressed by rows, and X contiguous along
// them. Emits    for each row, and each 64 columns: bits = the condition, tested on whole vectors
//            symbolic phase: length += the number of bits
//            numeric phase:  for each bit, store its column and X's element
// Why      Most elements fail, so they cost a share of one comparison, and no branch.
#include "compiler/emit/lanes.hpp"
#include "compiler/emit/point_emitter.hpp"
#include "compiler/emit/row_output.hpp"
#include "compiler/emit/schedule.hpp"
#include "ir/forms.hpp"

#include <algorithm>

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr int column_loop = 1;
constexpr int per_word = 64;

bool matches_dense_filter(const Statement& statement) {
  const Formula& root = statement.formula;
  return statement.output == detail::Output::segments && statement.splittable &&
         root.is(Kind::filter) && statement.loop_count() == 2 && sparse_loads(root).empty() &&
         statement.result().type.is_segmented() && is_schedulable(statement) &&
         !has_complex_numbers(statement) && root.operands[0].is(Kind::load) &&
         root.operands[0].loops.size() == 2 && is_pointwise(root.operands[1]) &&
         all_are_contiguous(statement, column_loop);
}

class DenseFilter {
public:
  explicit DenseFilter(KernelFunction& function)
      : f_(function), e_(function.emitter()), input_(function.statement().formula.operands[0]),
        condition_(function.statement().formula.operands[1]), points_(function), out_(function),
        lanes_(std::min(e_.lanes_of(input_.type), 16)) {}

  void emit_symbolic_phase() {
    out_.count([&](Val row) {
      return fold_words(row, e_.index(0), [&](Val /*first*/, Val bits, Val length) {
        return length + e_.count_bits(bits);
      });
    });
  }

  void emit_numeric_phase() {
    out_.write([&](Val row, Range places) {
      fold_words(row, places.first, [&](Val first, Val bits, Val start) {
        return e_.fold_bits(bits, {start}, [&](Val bit, const Vals& place) {
          out_.store(place[0], first + bit, points_.load(input_.id, {{row, first + bit}}),
                     input_.type);
          return Vals{place[0] + 1};
        })[0];
      });
    });
  }

private:
  Val test(Val row, Val column, Val mask = {}) {
    const Point point{{row, column}, {}, column_loop, lanes_, mask};
    const Val holds = points_.holds(condition_, point, {points_.load(input_.id, point)});
    return lane_bits(mask ? holds & mask : holds);
  }

  Val fold_words(Val row, Val initial, const std::function<Val(Val, Val, Val)>& body) {
    const Val width = f_.extent(column_loop);
    const Val whole = round_down(width, per_word);
    const Vals carried =
        e_.fold(e_.index(0), whole, per_word, {initial}, [&](Val first, const Vals& so_far) {
          Val bits = test(row, first);
          for (int lane = lanes_; lane < per_word; lane += lanes_) {
            bits = bits | (test(row, first + lane) << lane);
          }
          return Vals{body(first, bits, so_far[0])};
        });
    return e_.fold(whole, width, lanes_, carried, [&](Val first, const Vals& so_far) {
      return Vals{body(first, test(row, first, e_.first_lanes(width - first, lanes_)), so_far[0])};
    })[0];
  }

  KernelFunction& f_;
  Emitter& e_;
  const Formula& input_;
  const Formula& condition_;
  PointEmitter points_;
  RowOutput out_;
  int lanes_;
};

} // namespace

extern const Schedule dense_filter{"dense_filter", matches_dense_filter, emit_phases<DenseFilter>};

} // namespace spardial::kernels
