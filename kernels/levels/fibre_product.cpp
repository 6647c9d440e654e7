// A product that keeps the outermost level of a sparse tensor: MTTKRP in the first mode, a tensor
// times vectors, SpMV on COO, and SpMM on DCSR and COO.
//
// Matches  M(i,r) = epilogue(reduce_jk term(T(i,j,k), B(j,r), C(k,r), ...)) at any rank, with or
//          without r, along which the terms are contiguous. T has no blocks.
// Emits    find the first slice of this call's rows
//          for each row i, and each tile of columns that fits the registers:
//            sums = identity; for each entry of slice i, if there is one: sums += term
//            M[i, tile] = epilogue(sums)
// Why      M is stored once per row, and what depends only on a fibre is loaded once per fibre. The
//          search lets threads share formats whose rows cannot be indexed.
#include "compiler/emit/level_walker.hpp"
#include "compiler/emit/schedule.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;

bool matches_fibre_product(const Statement& statement) {
  const auto shape = product_shape(statement);
  if (!shape || shape->kept_level != 0) {
    return false;
  }
  const Access& tensor = statement.tensors[shape->tensor];
  const bool is_dcsr_times_vector = tensor.type.rank == 2 && tensor.type.has_offsets(0) &&
                                    tensor.type.is_appendable() && shape->width_loop < 0;
  return !is_dcsr_times_vector && !tensor.type.is_blocked() && !tensor.layout.unordered &&
         tensor.loop_of_level(0) == 0 && terms_are_contiguous(statement, shape->width_loop);
}

void emit_fibre_product(KernelFunction& function, Phase /*phase*/) {
  Emitter& e = function.emitter();
  const Statement& statement = function.statement();
  const ProductShape shape = product_shape(statement).value_or(ProductShape{});
  const detail::TensorType& type = statement.tensors[shape.tensor].type;
  PointEmitter points(function);
  const WidthTiles tiles(points, shape.width_loop);
  const LevelWalker levels(function, shape.tensor);

  const auto emit_row = [&](Val row, Range slices) {
    Point point = levels.root();
    point.coordinates[0] = row;
    tiles.for_each_tile([&](const Tile& tile) {
      const auto add = [&](const Point& entry, Vals sums) {
        tiles.accumulate(sums.data(), entry, tile);
        return sums;
      };
      const Vals sums = levels.fold(0, slices, type.rank - 1, point, tiles.identities(tile), add);
      tiles.finish(sums.data(), point, tile);
    });
  };
  const auto [first, last] =
      statement.splittable ? std::pair(e.index(0), function.extent(0)) : function.share({0});
  if (type.level(0).kind == LevelKind::dense) {
    e.loop(first, last, 1, [&](Val row) { emit_row(row, {row, row + 1}); });
    return;
  }
  const Range all = levels.children(0, e.index(0));
  e.fold(first, last, 1, {levels.lower_bound(0, all, first)}, [&](Val row, const Vals& begin) {
    const Val end = advance_while(begin[0], [&](Val slice) {
      return and_then(slice < all.second, [&] { return levels.coordinate(0, slice) == row; });
    });
    emit_row(row, {begin[0], end});
    return Vals{end};
  });
}

} // namespace

extern const Schedule fibre_product{"fibre_product", matches_fibre_product, emit_fibre_product};

} // namespace spardial::kernels
