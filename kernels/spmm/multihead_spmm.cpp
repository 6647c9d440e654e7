// SpMM for several heads at once, each with weights of its own, as in graph attention.
//
// Matches  C(i,h,k) = epilogue(sum_j weight(A(i,j), u(i,h), v(j,h), ...) * B(j,h,k)). A's rows are
//          compressed, and the number of heads is static.
// Emits    for each row i, each group of up to eight heads, and each tile of columns:
//            for each entry: w = the weights of the group, as one vector
//                            sums[h] += w[h] * B[j, h, tile] for each head h
//            C[i, group, tile] = epilogue(sums)
// Why      A weight's exponential is computed for all heads together, however short the row. A is
//          read once for the group, B's row in one stretch, and no weight is stored. An entry takes
//          so many instructions that the core cannot look far ahead, so a large B is prefetched.
#include "compiler/emit/row_walker.hpp"
#include "compiler/emit/schedule.hpp"
#include "compiler/emit/width_tiles.hpp"
#include "support/element_types.hpp"

#include <algorithm>
#include <bit>

namespace spardial::kernels {
namespace {

using namespace compiler;

constexpr int head_dimension = 1;
constexpr int width_dimension = 2;

constexpr int entries_ahead = 24;
// For a smaller B, prefetching costs more than it saves.
constexpr std::int64_t cached_bytes = std::int64_t{4} << 20U;

bool matches_multihead_spmm(const Statement& statement) {
  const detail::Loops& axes = statement.result().loops;
  if (!RowWalker::applies(statement) || statement.output != detail::Output::dense ||
      statement.loop_count() != 4 || axes.size() != 3 || axes[0] != 0) {
    return false;
  }
  const Formula& sum = *statement.reduction();
  const Formula& term = sum.operands[0];
  if (!sum.is_sum() || !term.is(Function::multiply) || term.type != sum.type) {
    return false;
  }
  const Formula& weight = term.operands[0];
  const Formula& features = term.operands[1];
  return weight.sparse && features.is(Kind::load) && features.type == sum.type &&
         detail::contains(sparse_loads(weight)[0]->loops, sum.loops[0]) &&
         !detail::contains(loops_of(weight), axes[width_dimension]) &&
         statement.extents[axes[head_dimension]] != detail::dynamic_extent;
}

Formula sum_of_weights(Formula sum) {
  sum.operands[0] = Formula(sum.operands[0].operands[0]);
  return sum;
}

class MultiheadProduct {
public:
  explicit MultiheadProduct(KernelFunction& function)
      : e_(function.emitter()), statement_(function.statement()),
        head_loop_(statement_.result().loops[head_dimension]), rows_(function),
        weights_(function, sum_of_weights(rows_.reduction())),
        tiles_(rows_, statement_.result().loops[width_dimension]),
        features_(rows_.reduction().operands[0].operands[1].id),
        element_bytes_(detail::size_of(rows_.reduction().type)),
        prefetch_end_(find_prefetch_end(function)) {}

  void emit() {
    const auto heads = static_cast<int>(statement_.extents[head_loop_]);
    // The sums of a group may take half of the registers.
    const int max_heads =
        std::min(e_.lanes_of(rows_.reduction().type), e_.target().vector_registers / 4);
    rows_.for_each_row([&](const Point& row, Val begin, Val end) {
      for (int done = 0; done < heads;) {
        const auto group = static_cast<int>(
            std::bit_floor(static_cast<unsigned>(std::min(heads - done, max_heads))));
        const int stop = heads - ((heads - done) % group);
        e_.loop(e_.index(done), e_.index(stop), group, [&](Val first) {
          tiles_.for_each_tile(
              [&](const Tile& tile) { emit_tile(at_head(row, first), group, tile, begin, end); },
              group);
        });
        done = stop;
      }
    });
  }

private:
  Val find_prefetch_end(KernelFunction& function) {
    const Segments matrix(function, sparse_loads(statement_.formula)[0]->id);
    if (matrix.access().layout.windowed) {
      return e_.index(0); // Its gaps hold no indices.
    }
    const Val elements =
        function.extent(rows_.column_loop()) * function.extent(head_loop_) * tiles_.extent();
    return e_.select(e_.index(cached_bytes / element_bytes_) < elements,
                     matrix.start(function.extent(0)) + -entries_ahead, e_.index(0));
  }

  // Once for each cache line, if the heads lie side by side.
  void prefetch(const Point& later, int group, const Tile& tile) {
    weights_.prefetch_terms(later, rows_.column_loop());
    std::int64_t bytes = 0;
    for (int head = 0; head < group; ++head) {
      for (const Strip& strip : tile) {
        if (bytes % cache_line < strip.lanes * element_bytes_) {
          const Point point = at_head(later, later.coordinates[head_loop_] + head);
          e_.prefetch(rows_.function().values(features_),
                      rows_.address(features_, tiles_.on_strip(point, strip)).first);
        }
        bytes += strip.lanes * element_bytes_;
      }
    }
  }

  [[nodiscard]] Point at_head(Point point, Val head) const {
    point.coordinates[head_loop_] = head;
    return point;
  }

  void emit_tile(const Point& row, int group, const Tile& tile, Val begin, Val end) {
    const Val first = row.coordinates[head_loop_];
    const auto add_entry = [&](Val entry, Vals sums) {
      e_.when(entry < prefetch_end_,
              [&] { prefetch(rows_.at_entries(row, entry + entries_ahead), group, tile); });
      const Point point = rows_.at_entries(row, entry);
      const Val weights =
          e_.broadcast(weights_.term({point.coordinates, entry, head_loop_, group}), group);
      Val* sum = sums.data();
      for (int head = 0; head < group; ++head) {
        const Val weight = group == 1 ? weights : e_.lane(weights, head);
        for (const Strip& strip : tile) {
          const Val values =
              rows_.load(features_, tiles_.on_strip(at_head(point, first + head), strip));
          *sum = e_.multiply_add(weight, values, *sum, rows_.reduction().type);
          ++sum;
        }
      }
      return sums;
    };
    const Vals sums = e_.fold(begin, end, 1, tiles_.identities(tile, group), add_entry);
    for (int head = 0; head < group; ++head) {
      tiles_.finish(&sums[head * tile.size()], at_head(row, first + head), tile);
    }
  }

  Emitter& e_;
  const Statement& statement_;
  int head_loop_;
  RowWalker rows_;
  PointEmitter weights_;
  WidthTiles tiles_;
  int features_;
  std::int64_t element_bytes_;
  /// The entries before this one prefetch.
  Val prefetch_end_;
};

} // namespace

extern const Schedule multihead_spmm{"multihead_spmm", matches_multihead_spmm,
                                     emit_with<MultiheadProduct>};

} // namespace spardial::kernels
