// The Kronecker product of two matrices by rows.
//
// Matches  spardial.kron.
// Emits    for row i of A and row k of B: for each entry of A's, a scaled and shifted copy of B's.
// Why      The rows come out sorted, and their lengths are products of offsets.
#include "compiler/emit/row_output.hpp"
#include "compiler/emit/schedule.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;

class Kronecker {
public:
  explicit Kronecker(KernelFunction& function)
      : f_(function), e_(function.emitter()), out_(function), left_(function, 1),
        right_(function, 2) {}

  void emit_symbolic_phase() {
    out_.set_total(fold_pairs(e_.index(0), [&](Val row, Range a, Range b, Val before) {
      const Val end = before + ((a.second - a.first) * (b.second - b.first));
      out_.set_end(row, end);
      return end;
    }));
  }

  void emit_numeric_phase() {
    const Val width = f_.extent(right_.access().loop_of_level(1));
    fold_pairs(out_.start(), [&](Val /*row*/, Range a, Range b, Val start) {
      const Val last = e_.select(b.first < b.second, a.second, a.first);
      return e_.fold(a.first, last, 1, {start}, [&](Val entry, const Vals& place) {
        const Val factor = e_.convert(e_.load(f_.values(1), entry), left_.access().type.element,
                                      f_.statement().formula.type);
        out_.copy(right_, b, place[0], left_.column(entry) * width, factor);
        return Vals{place[0] + (b.second - b.first)};
      })[0];
    });
  }

private:
  // The loop carries the rows of both factors, so that only the first needs a division.
  Val fold_pairs(Val place, const std::function<Val(Val row, Range a, Range b, Val place)>& body) {
    constexpr ElementType wide = ElementType::i64;
    const Val height = f_.extent(right_.access().loop_of_level(0));
    const Val first =
        e_.to_index(e_.call(Function::divide, wide,
                            {e_.from_index(out_.first_row(), wide), e_.from_index(height, wide)}));
    const Vals start{place, first, out_.first_row() - (first * height)};
    return e_.fold(e_.index(0), f_.extent(0), 1, start, [&](Val row, const Vals& in) {
      const Val next = body(row, left_.bounds(in[1]), right_.bounds(in[2]), in[0]);
      const Val wraps = in[2] + 1 == height;
      return Vals{next, e_.select(wraps, in[1] + 1, in[1]),
                  e_.select(wraps, e_.index(0), in[2] + 1)};
    })[0];
  }

  KernelFunction& f_;
  Emitter& e_;
  RowOutput out_;
  Segments left_;
  Segments right_;
};

} // namespace

extern const Schedule kronecker =
    structural_schedule<detail::Kind::kron>("kron", emit_phases<Kronecker>);

} // namespace spardial::kernels
