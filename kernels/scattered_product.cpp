// A product that keeps an inner level of a sparse tensor: transposed SpMV and SpMM, those on CSC,
// and MTTKRP in the later modes.
//
// Matches  C(j,k) = epilogue(reduce_i term(A(i,j), B(i,k), ...)) at any rank, with or without k,
//          along which the terms are contiguous. The level of j is compressed and sorted.
// Emits    for this call's range of j: sums = identity, in C if it has no epilogue, or a scratch
//          for each i, narrow its entries to that range, and for each tile of columns:
//            for each entry: sums[j, tile] += the terms under it
//          C[range] = epilogue(sums)
// Why      B's row stays in registers. Threads own ranges of the result, so they need no copies of
//          it and no atomics, and each element is summed in stored order however many there are.
#include "compiler/level_walker.hpp"
#include "kernels/schedule.hpp"

#include <tuple>

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr int unrolled = 4;

bool matches_scattered_product(const Program& program) {
  const auto shape = product_shape(program);
  if (!shape || shape->kept_level == 0 || program.splittable) {
    return false;
  }
  const detail::TensorType& type = program.tensors[shape->tensor].type;
  return !type.is_blocked() && type.level(shape->kept_level).kind == LevelKind::compressed &&
         terms_are_contiguous(program, shape->width_loop);
}

class ScatteredProduct {
public:
  explicit ScatteredProduct(KernelFunction& function)
      : f_(function), e_(function.emitter()), program_(function.program()),
        shape_(product_shape(program_).value_or(ProductShape{})),
        loop_(program_.tensors[shape_.tensor].loop_of_level(shape_.kept_level)), points_(function),
        tiles_(points_, shape_.width_loop), levels_(function, shape_.tensor) {
    std::tie(first_, last_) = f_.share({loop_, true});
    const Access& result = program_.result();
    if (!program_.formula.is(Kind::reduce) || program_.formula.type != result.type.element ||
        (shape_.width_loop >= 0 && !result.has_unit_stride(shape_.width_loop))) {
      scratch_ = f_.result_scratch(points_.reduction().type);
    }
  }

  void emit() {
    for_each_tile_of_range(
        [&](const Point& row, const Tile& tile) { store(tiles_.identities(tile), row, tile); });
    levels_.fold(0, levels_.children(0, e_.index(0)), shape_.kept_level - 1, levels_.root(), {},
                 [&](const Point& parent, const Vals& /*carried*/) {
                   emit_segment(parent);
                   return Vals{};
                 });
    if (scratch_) {
      for_each_tile_of_range([&](const Point& row, const Tile& tile) {
        tiles_.finish(load(row, tile).data(), row, tile);
      });
    }
  }

private:
  void for_each_tile_of_range(const std::function<void(const Point&, const Tile&)>& body) {
    e_.loop(first_, last_, 1, [&](Val row) {
      Point point = levels_.root();
      point.coordinates[loop_] = row;
      tiles_.for_each_tile([&](const Tile& tile) { body(point, tile); });
    });
  }

  Vals load(const Point& row, const Tile& tile) {
    if (scratch_) {
      return tiles_.load(scratch_, row.coordinates[loop_] - first_, tile);
    }
    Vals sums;
    for (const Strip& strip : tile) {
      sums.push_back(points_.load(0, tiles_.on_strip({row.coordinates}, strip)));
    }
    return sums;
  }

  void store(const Vals& sums, const Point& row, const Tile& tile) {
    if (scratch_) {
      tiles_.store(sums, scratch_, row.coordinates[loop_] - first_, tile);
    } else {
      tiles_.finish(sums.data(), row, tile);
    }
  }

  void emit_segment(const Point& parent) {
    const int level = shape_.kept_level;
    const LevelWalker::Range all = levels_.children(level, parent.entry);
    const auto narrowed = [&] {
      const Val begin = levels_.lower_bound(level, all, first_);
      return Vals{begin, levels_.lower_bound(level, {begin, all.second}, last_)};
    };
    const Vals own = e_.branch(last_ - first_ < f_.extent(loop_), narrowed,
                               [&] { return Vals{all.first, all.second}; });
    // Half of the registers are left for what the segment's terms share.
    const auto emit_tile = [&](const Tile& tile) {
      const auto add = [&](const Point& entry, Vals sums) {
        tiles_.accumulate(sums.data(), entry, tile);
        return sums;
      };
      const auto update = [&](const Point& row, const Vals& /*carried*/) {
        store(levels_.fold_entries(level, row, load(row, tile), add), row, tile);
        return Vals{};
      };
      Val rest = own[0];
      if (shape_.width_loop < 0 && level + 1 == program_.tensors[shape_.tensor].type.rank) {
        // Counting and branching would be a third of the work.
        rest = own[0] + round_down(own[1] - own[0], unrolled);
        e_.loop(own[0], rest, unrolled, [&](Val entry) {
          for (int member = 0; member < unrolled; ++member) {
            Point row = parent;
            row.entry = entry + member;
            row.coordinates[loop_] = levels_.coordinate(level, row.entry);
            update(row, {});
          }
        });
      }
      levels_.fold(level, {rest, own[1]}, level, parent, {}, update);
    };
    tiles_.for_each_tile(emit_tile, 2);
  }

  KernelFunction& f_;
  Emitter& e_;
  const Program& program_;
  ProductShape shape_;
  /// The sparse operand's loop that the result keeps.
  int loop_;
  PointEmitter points_;
  WidthTiles tiles_;
  LevelWalker levels_;
  Val first_;
  Val last_;
  /// None where the sums are made in the result.
  Val scratch_;
};

} // namespace

const Schedule scattered_product{"scattered_product", matches_scattered_product,
                                 emit_with<ScatteredProduct>};

} // namespace spardial::kernels
