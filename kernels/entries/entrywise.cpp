// A function of each stored value, and perhaps of its row and column: a scaling, a cast, a softmax.
//
// Matches  P(i,j) = f(S(i,j), u(i), v(j), ...) on the pattern of S, which is a common matrix. If f
//          reads only S and numbers, S may have any levels.
// Emits    where f needs no row, or S lists its rows: one loop over vectors of values
//          for blocks: vectors along each line of each block
//          otherwise, for each row: whole vectors, of which the last reaches into the next rows
// Why      A row is mostly shorter than a vector. What a vector writes past its row's end is
//          written again, which costs less than a mask or a branch.
#include "compiler/emit/matrix_walker.hpp"
#include "compiler/emit/schedule.hpp"

#include <algorithm>

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr int lanes_per_short_row = 8;

bool matches_entrywise(const Statement& statement) {
  return statement.output == detail::Output::shared_pattern && statement.reduction() == nullptr &&
         is_pointwise(statement.formula) &&
         (is_common_matrix(statement.result().type) || reads_only_values(statement.formula));
}

class Entrywise {
public:
  explicit Entrywise(KernelFunction& function)
      : f_(function), e_(function.emitter()), statement_(function.statement()), points_(function),
        tensor_(sparse_loads(statement_.formula)[0]->id), walker_(points_, tensor_),
        lanes_(lanes_for(e_, statement_.formula)) {
    lanes_ = lanes_ == 1 || lanes_ >= lanes_per_short_row ? lanes_ : 2 * lanes_;
  }

  void emit() {
    const Access& matrix = walker_.access();
    if (reads_only_values(statement_.formula) && !matrix.layout.windowed) {
      const Range own =
          statement_.splittable ? walker_.positions() : share({e_.index(0), f_.size(tensor_)});
      const Val shift = shift_of(e_.index(0), own.first);
      for_each_vector(own, own.second, lanes_, [&](Val entry, int lanes) {
        write({.coordinates = {}, .entry = entry, .along = matrix.loops[0], .lanes = lanes}, shift);
      });
      return;
    }
    const Range own = statement_.splittable ? walker_.positions() : share(walker_.positions());
    if (matrix.type.is_blocked()) {
      emit_blocks(own);
    } else if (matrix.type.is_list() ||
               !(matrix.layout.windowed || depends_on(statement_.formula, walker_.outer_loop()))) {
      emit_entries(e_.index(0), own, own.second, shift_of(e_.index(0), own.first));
    } else {
      // The gap after a window's row holds no columns.
      walker_.for_each_segment(own, [&](Val row, Range entries) {
        emit_entries(row, entries, matrix.layout.windowed ? entries.second : own.second,
                     matrix.layout.windowed ? shift_of(row, entries.first)
                                            : shift_of(e_.index(0), own.first));
      });
    }
  }

private:
  Range share(Range whole) {
    const auto [part, parts] = f_.part(detail::Parts::independent);
    return share_of(whole, part, parts);
  }

  // A view of some rows need not start at 0, but the result does.
  Val shift_of(Val row, Val begin) {
    return statement_.splittable ? Segments(f_, 0).start(row) - begin : e_.index(0);
  }

  void write(const Point& point, Val shift) {
    e_.store(e_.broadcast(points_.epilogue({}, point), point.lanes), f_.values(0),
             point.entry + shift);
  }

  void emit_entries(Val row, Range entries, Val limit, Val shift) {
    for_each_vector(entries, limit, lanes_,
                    [&](Val entry, int lanes) { write(walker_.at(row, entry, lanes), shift); });
  }

  void emit_blocks(Range own) {
    walker_.for_each_segment(own, [&](Val row, Range blocks) {
      e_.loop(blocks.first, blocks.second, 1, [&](Val block) {
        walker_.fold_block(row, block, lanes_, {}, [&](const Point& point, const Vals& none) {
          write(point, e_.index(0));
          return none;
        });
      });
    });
  }

  KernelFunction& f_;
  Emitter& e_;
  const Statement& statement_;
  PointEmitter points_;
  int tensor_;
  MatrixWalker walker_;
  int lanes_;
};

} // namespace

extern const Schedule entrywise{"entrywise", matches_entrywise, emit_with<Entrywise>};

} // namespace spardial::kernels
