// The product of dense matrices, in register tiles.
//
// Matches  C(i,k) = epilogue(reduce_j term(X(i,j), W(j,k), ...)), all dense, and contiguous
//          along k.
// Emits    for each block of rows, then each row left, and each tile of columns:
//            sums = identity, a few vectors for each row
//            for j: sums[r] += X[i + r, j] * W[j, tile]
//            C[i + r, tile] = epilogue(sums[r])
// Why      Each vector of W serves several rows, so the loop is bound by its multiplications. W is
//          not packed: this is for the tall X and small W around a sparse product, not a BLAS.
#include "compiler/emit/point_emitter.hpp"
#include "compiler/emit/schedule.hpp"

#include <algorithm>

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr int rows_per_block = 4;
constexpr int rows_per_narrow_block = 8;

int column_loop(const Statement& statement) { return std::ranges::max(statement.result().loops); }

bool matches_dense_product(const Statement& statement) {
  return PointEmitter::applies(statement) && sparse_loads(statement.formula).empty() &&
         statement.splittable && statement.loop_count() == 3 && statement.result().type.rank == 2 &&
         all_are_contiguous(statement, column_loop(statement));
}

class DenseProduct {
public:
  explicit DenseProduct(KernelFunction& function)
      : f_(function), e_(function.emitter()), points_(function),
        columns_(column_loop(function.statement())), lanes_(e_.lanes_of(points_.reduction().type)) {
  }

  void emit() {
    // With one vector for a row, it takes more rows to hide the latency of the sums.
    const Val width = f_.extent(columns_);
    const Val narrow = e_.select(e_.index(lanes_) < width, e_.index(0),
                                 round_down(f_.extent(0), rows_per_narrow_block));
    e_.loop(e_.index(0), narrow, rows_per_narrow_block, [&](Val row) {
      tile(row, rows_per_narrow_block, e_.index(0), 1, e_.first_lanes(width, lanes_));
    });
    const Val blocked = round_down(f_.extent(0), rows_per_block);
    e_.loop(narrow, blocked, rows_per_block, [&](Val row) { block(row, rows_per_block); });
    e_.loop(blocked, f_.extent(0), 1, [&](Val row) { block(row, 1); });
  }

private:
  void block(Val row, int rows) {
    const int vectors = e_.target().vector_registers / 2 / rows_per_block;
    const Val width = f_.extent(columns_);
    const Val tiled = round_down(width, std::int64_t{vectors} * lanes_);
    e_.loop(e_.index(0), tiled, std::int64_t{vectors} * lanes_,
            [&](Val column) { tile(row, rows, column, vectors, {}); });
    e_.loop(tiled, width, lanes_, [&](Val column) {
      tile(row, rows, column, 1, e_.first_lanes(width - column, lanes_));
    });
  }

  void tile(Val row, int rows, Val column, int vectors, Val mask) {
    const auto point = [&](std::size_t which, Val inner) {
      Point at{Vals(3, inner), {}, columns_, lanes_, mask};
      at.coordinates[0] = row + (static_cast<std::int64_t>(which) / vectors);
      at.coordinates[columns_] = column + (static_cast<std::int64_t>(which) % vectors * lanes_);
      return at;
    };
    const Vals start(static_cast<std::size_t>(rows) * vectors, points_.identity(lanes_));
    const Vals sums =
        e_.fold(e_.index(0), f_.extent(3 - columns_), 1, start, [&](Val inner, Vals partial) {
          for (std::size_t which = 0; which < partial.size(); ++which) {
            partial[which] = points_.accumulate(partial[which], point(which, inner));
          }
          return partial;
        });
    for (std::size_t which = 0; which < sums.size(); ++which) {
      const Point at = point(which, {});
      points_.store_dense(points_.epilogue(sums[which], at), at);
    }
  }

  KernelFunction& f_;
  Emitter& e_;
  PointEmitter points_;
  int columns_;
  int lanes_;
};

} // namespace

extern const Schedule dense_product{"dense_product", matches_dense_product,
                                    emit_with<DenseProduct>};

} // namespace spardial::kernels
