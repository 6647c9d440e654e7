// SpMM with the result's row held in registers.
//
// Matches  C(i,k) = epilogue(reduce_j term(A(i,j), B(j,k), ...)). A's rows are compressed. The
// dense
//          tensors have any strides, and the width K is static or not.
// Emits    for each row i, and each tile of columns that fits the registers:
//            sums = identity, as vectors and a masked or narrower tail
//            for p in [offsets[i], offsets[i + 1]): sums += values[p] * B[indices[p], tile]
//            C[i, tile] = epilogue(sums)
//          Where B is not contiguous along k, a tile is eight scalars, and the tiles are outermost.
// Why      C is stored once per row, not once per entry, and A is read once per tile. Each element
//          is summed in stored order, so its bits do not depend on the tiling.
#include "compiler/row_walker.hpp"
#include "kernels/schedule.hpp"

#include <algorithm>
#include <bit>

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr int scalars_per_tile = 8;
constexpr int vectors_per_dynamic_tile = 4;

bool matches(const Program& program) {
  if (!RowWalker::applies(program) || program.output != detail::Output::dense ||
      program.loop_count() != 3 || program.result().type.rank != 2) {
    return false;
  }
  const Formula& reduction = *program.reduction();
  return detail::contains(sparse_loads(program.formula)[0]->loops, reduction.loops[0]);
}

struct Strip {
  Val start;
  int lanes = 1;
  Val mask{};
};

using Tile = std::vector<Strip>;

class Tiling {
public:
  Tiling(KernelFunction& function, RowWalker& rows)
      : e_(function.emitter()), loop_(3 - rows.column_loop()), extent_(function.extent(loop_)),
        width_(function.program().extents[loop_]),
        lanes_(terms_are_contiguous(function.program(), loop_) ? e_.lanes_of(rows.reduction().type)
                                                               : 1),
        can_mask_(all_are_contiguous(function.program(), loop_)) {}

  [[nodiscard]] int loop() const { return loop_; }
  [[nodiscard]] bool is_scalar() const { return lanes_ == 1; }

  void for_each_tile(const std::function<void(const Tile&)>& body) const {
    const bool is_static = width_ != detail::dynamic_extent;
    const int vectors = is_static ? e_.target().vector_registers / 2 : vectors_per_dynamic_tile;
    const int whole = is_scalar() ? scalars_per_tile : vectors * lanes_;
    Val done = round_down(extent_, whole);
    if (!is_static || width_ >= whole) {
      e_.loop(e_.index(0), done, whole, [&](Val start) { body(cut(start, whole)); });
    }
    if (is_static) {
      if (width_ % whole != 0) {
        body(cut(done, static_cast<int>(width_ % whole)));
      }
    } else if (can_mask_ && !is_scalar()) {
      e_.loop(done, extent_, lanes_,
              [&](Val start) { body({{start, lanes_, e_.first_lanes(extent_ - start, lanes_)}}); });
    } else {
      e_.loop(done, extent_, 1, [&](Val start) { body({{start}}); });
    }
  }

private:
  [[nodiscard]] Tile cut(Val start, int columns) const {
    Tile tile;
    for (int done = 0; done < columns; done += tile.back().lanes) {
      const auto rest = static_cast<unsigned>(std::min(columns - done, lanes_));
      if (std::has_single_bit(rest) || !can_mask_ || !e_.target().has_masks) {
        tile.push_back({start + done, static_cast<int>(std::bit_floor(rest))});
      } else {
        const auto lanes = static_cast<int>(std::bit_ceil(rest));
        tile.push_back({start + done, lanes, e_.first_lanes(e_.index(rest), lanes)});
      }
    }
    return tile;
  }

  Emitter& e_;
  int loop_;
  Val extent_;
  std::int64_t width_;
  int lanes_;
  bool can_mask_;
};

void emit(KernelFunction& function, Pass /*pass*/) {
  Emitter& e = function.emitter();
  RowWalker rows(function);
  const Tiling tiling(function, rows);
  const auto on_strip = [&](Point point, const Strip& strip) {
    point.coordinates[tiling.loop()] = strip.start;
    return Point{std::move(point.coordinates), point.entry, tiling.loop(), strip.lanes, strip.mask};
  };
  const auto emit_tile = [&](const Tile& tile, const Point& row, Val begin, Val end) {
    Vals sums;
    for (const Strip& strip : tile) {
      sums.push_back(rows.identity(strip.lanes));
    }
    sums = e.fold(begin, end, 1, sums, [&](Val entry, Vals partial) {
      const Point point = rows.at_entries(row, entry);
      for (std::size_t strip = 0; strip < tile.size(); ++strip) {
        partial[strip] = rows.accumulate(partial[strip], on_strip(point, tile[strip]));
      }
      return partial;
    });
    for (std::size_t strip = 0; strip < tile.size(); ++strip) {
      const Point point = on_strip(row, tile[strip]);
      rows.store_dense(rows.epilogue(sums[strip], point), point);
    }
  };
  if (tiling.is_scalar()) {
    tiling.for_each_tile([&](const Tile& tile) {
      rows.for_each_row(
          [&](const Point& row, Val begin, Val end) { emit_tile(tile, row, begin, end); });
    });
  } else {
    rows.for_each_row([&](const Point& row, Val begin, Val end) {
      tiling.for_each_tile([&](const Tile& tile) { emit_tile(tile, row, begin, end); });
    });
  }
}

} // namespace

const Schedule spmm{"spmm", matches, emit};

} // namespace spardial::kernels
