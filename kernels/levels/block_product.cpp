// SpMV and SpMM on BSR.
//
// Matches  C(i,k) = epilogue(sum_j A(i,j) * ...), with or without k. A has rows of dense blocks,
//          and the terms are contiguous along k, or without it along j.
// Emits    for each row of blocks, and each band of up to six of its rows:
//            without k, for each block: x = X[its columns]; sums[r] += A[r, :] * x for each row r,
//              and at the end a horizontal sum for each row
//            with k, for each tile of columns, block and column j of it:
//              b = B[j, tile]; sums[r] += A[r, j] * b for each row r
// Why      The dense operand is loaded once for a band, whose sums stay in registers and hide each
//          other's latency. Threads share the rows of blocks.
#include "compiler/emit/level_walker.hpp"
#include "compiler/emit/schedule.hpp"

#include <algorithm>
#include <bit>

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr int tallest_band = 6;
constexpr int max_unrolled_columns = 4;

bool matches_block_product(const Statement& statement) {
  const auto shape = product_shape(statement);
  if (!shape || shape->kept_level != 0) {
    return false;
  }
  const Access& matrix = statement.tensors[shape->tensor];
  const detail::TensorType& type = matrix.type;
  return type.rank == 2 && type.level_count == 4 && matrix.loop_of_level(0) == 0 &&
         type.level(0).kind == LevelKind::dense && type.level(1).kind == LevelKind::compressed &&
         terms_are_contiguous(statement,
                              shape->width_loop < 0 ? matrix.loop_of_level(1) : shape->width_loop);
}

class BlockProduct {
public:
  explicit BlockProduct(KernelFunction& function)
      : f_(function), e_(function.emitter()),
        shape_(product_shape(function.statement()).value_or(ProductShape{})),
        matrix_(function.statement().tensors[shape_.tensor]), points_(function),
        tiles_(points_, shape_.width_loop), levels_(function, shape_.tensor),
        height_(matrix_.type.level(0).block), width_(matrix_.type.level(1).block) {}

  void emit() {
    const auto [first, last] = f_.share({0});
    const auto blocks_before = [&](Val row) { return (row + (height_ - 1)) / height_; };
    const int band = height_ <= tallest_band ? height_ : 4;
    const int banded = height_ / band * band;
    e_.loop(blocks_before(first), blocks_before(last), 1, [&](Val block_row) {
      e_.loop(e_.index(0), e_.index(banded), band,
              [&](Val top) { emit_band({block_row, top, band}); });
      if (banded < height_) {
        emit_band({block_row, e_.index(banded), height_ - banded});
      }
    });
  }

private:
  struct Band {
    Val block_row;
    /// Its first row within a block.
    Val top;
    int rows;
  };

  [[nodiscard]] Point row_of(const Band& band, int below) const {
    Point point = levels_.root();
    point.coordinates[0] = (band.block_row * height_) + band.top + below;
    return point;
  }

  // BSC's transpose has the same levels, but blocks that are stored by columns.
  [[nodiscard]] bool is_row_major() const { return matrix_.loop_of_level(2) == 0; }

  [[nodiscard]] Point entry_of(const Band& band, int below, Val block, Val column) const {
    Point point = row_of(band, below);
    const Val row = band.top + below;
    point.coordinates[matrix_.loop_of_level(1)] = (levels_.coordinate(1, block) * width_) + column;
    point.entry = (block * (std::int64_t{height_} * width_)) +
                  (is_row_major() ? (row * width_) + column : (column * height_) + row);
    return point;
  }

  // `add` takes the block's columns `step` at a time; the last call may have fewer.
  Vals fold_columns(const Band& band, int step, const Vals& initial,
                    const std::function<void(Vals& sums, Val block, Val column, int count)>& add) {
    const auto [begin, end] = levels_.children(1, band.block_row);
    return e_.fold(begin, end, 1, initial, [&](Val block, Vals sums) {
      int done = 0;
      if (width_ > max_unrolled_columns * step) {
        done = width_ / step * step;
        sums = e_.fold(e_.index(0), e_.index(done), step, sums, [&](Val column, Vals partial) {
          add(partial, block, column, step);
          return partial;
        });
      }
      for (; done < width_; done += step) {
        add(sums, block, e_.index(done), std::min(step, width_ - done));
      }
      return sums;
    });
  }

  void emit_band(const Band& band) {
    if (shape_.width_loop < 0 && is_row_major()) {
      emit_along_blocks(band);
    } else {
      tiles_.for_each_tile([&](const Tile& tile) { emit_along_tile(band, tile); }, band.rows);
    }
  }

  void emit_along_blocks(const Band& band) {
    // Without cheap masks, only whole vectors are loaded.
    const auto columns = static_cast<unsigned>(width_);
    const int lanes =
        std::min(e_.lanes_of(points_.reduction().type),
                 static_cast<int>(e_.target().has_masks ? std::bit_ceil(columns)
                                                        : 1U << std::countr_zero(columns)));
    const auto add = [&](Vals& sums, Val block, Val column, int count) {
      for (int below = 0; below < band.rows; ++below) {
        Point point = entry_of(band, below, block, column);
        point.along = matrix_.loop_of_level(1);
        point.lanes = lanes;
        point.mask = count < lanes ? e_.first_lanes(e_.index(count), lanes) : Val();
        sums[below] = points_.accumulate(sums[below], point);
      }
    };
    const Vals sums = fold_columns(band, lanes, Vals(band.rows, points_.identity(lanes)), add);
    for (int below = 0; below < band.rows; ++below) {
      const Point row = row_of(band, below);
      points_.store_dense(points_.epilogue(points_.narrow(sums[below]), row), row);
    }
  }

  void emit_along_tile(const Band& band, const Tile& tile) {
    const auto add = [&](Vals& sums, Val block, Val column, int /*count*/) {
      for (int below = 0; below < band.rows; ++below) {
        tiles_.accumulate(&sums[below * tile.size()], entry_of(band, below, block, column), tile);
      }
    };
    const Vals sums = fold_columns(band, 1, tiles_.identities(tile, band.rows), add);
    for (int below = 0; below < band.rows; ++below) {
      tiles_.finish(&sums[below * tile.size()], row_of(band, below), tile);
    }
  }

  KernelFunction& f_;
  Emitter& e_;
  ProductShape shape_;
  const Access& matrix_;
  PointEmitter points_;
  WidthTiles tiles_;
  LevelWalker levels_;
  int height_;
  int width_;
};

} // namespace

extern const Schedule block_product{"block_product", matches_block_product,
                                    emit_with<BlockProduct>};

} // namespace spardial::kernels
