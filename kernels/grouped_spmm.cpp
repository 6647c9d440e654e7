// SpMM on a matrix whose rows optimize() has grouped. packed_format.hpp has the layout.
//
// Matches  C(i,k) = epilogue(reduce_j term(A(i,j), B(j,k), ...)), the terms contiguous along k.
// Emits    for each panel:
//            single rows, longest first, side by side while their sums fit the registers
//            for each block of rows with the same columns, and each tile of columns:
//              for each entry: b = B[j, tile]; sums[r] += A[i + r, j] * b for each row r
// Why      A block loads B once for all its rows. Rows side by side hide each other's latency, and
//          in order of length their loops end where the branch predictor expects. Each element is
//          summed in stored order, as by spmm.
#include "compiler/segments.hpp"
#include "compiler/width_tiles.hpp"
#include "kernels/schedule.hpp"

#include <algorithm>

namespace spardial::kernels {
namespace {

using namespace compiler;
using detail::PackedArray;

// Enough independent sums to keep two multipliers busy.
constexpr int chains = 8;
constexpr int most_side_by_side = 4;

bool matches(const Program& program) { return program.packing() == detail::Packing::row_groups; }

class GroupedProduct {
public:
  explicit GroupedProduct(KernelFunction& function)
      : f_(function), e_(function.emitter()), points_(function),
        rows_(function, sparse_loads(function.program().formula)[0]->id),
        column_loop_(rows_.access().loop_of_level(1)), tiles_(points_, 3 - column_loop_) {}

  void emit() {
    const Val panels = f_.packed(rows_.tensor(), detail::PackedNumber::panel_count);
    const auto [first, last] = f_.share_parts(0, panels);
    e_.loop(first, last, 1, [&](Val panel) {
      Val section = e_.to_index(e_.load(f_.packed(rows_.tensor(), PackedArray::panels), panel));
      for (int height = 1; height <= detail::row_groups::tallest; ++height) {
        const Val begin = section + 1;
        section = begin + word(section);
        if (height == 1) {
          emit_singles(begin, section);
        } else {
          e_.loop(begin, section, 1, [&](Val at) { emit_block(word(at), height); });
        }
      }
    });
  }

private:
  Val word(Val position) {
    return e_.to_index(e_.load(f_.packed(rows_.tensor(), PackedArray::words), position));
  }

  [[nodiscard]] Point at(Val row, Val column = {}, Val entry = {}) const {
    Point point{Vals(3, row), entry};
    point.coordinates[column_loop_] = column;
    return point;
  }

  void emit_singles(Val begin, Val end) {
    const int together = std::clamp(chains / tiles_.vectors(), 1, most_side_by_side);
    const Val rest = begin + round_down(end - begin, together);
    e_.loop(begin, rest, together, [&](Val first) { emit_side_by_side(first, together); });
    if (together > 1) {
      e_.loop(rest, end, 1, [&](Val first) { emit_side_by_side(first, 1); });
    }
  }

  void emit_side_by_side(Val first, int count) {
    Vals rows;
    std::vector<std::pair<Val, Val>> bounds;
    for (int member = 0; member < count; ++member) {
      rows.push_back(word(first + member));
      bounds.push_back(rows_.bounds(rows.back()));
    }
    const Val shortest = bounds.back().second - bounds.back().first;
    tiles_.for_each_tile([&](const Tile& tile) {
      const auto add = [&](Val* sums, int member, Val entry) {
        tiles_.accumulate(sums, at(rows[member], rows_.column(entry), entry), tile);
      };
      const Vals shared =
          e_.fold(e_.index(0), shortest, 1, identities(tile, count), [&](Val rank, Vals sums) {
            for (int member = 0; member < count; ++member) {
              add(&sums[member * tile.size()], member, bounds[member].first + rank);
            }
            return sums;
          });
      for (int member = 0; member < count; ++member) {
        const auto own = shared.begin() + (member * std::ssize(tile));
        Vals sums(own, own + std::ssize(tile));
        if (member + 1 < count) {
          sums = e_.fold(bounds[member].first + shortest, bounds[member].second, 1, sums,
                         [&](Val entry, Vals partial) {
                           add(partial.data(), member, entry);
                           return partial;
                         });
        }
        tiles_.finish(sums.data(), at(rows[member]), tile);
      }
    });
  }

  void emit_block(Val row, int height) {
    const std::pair<Val, Val> bounds = rows_.bounds(row);
    const Val length = bounds.second - bounds.first;
    const auto emit_tile = [&](const Tile& tile) {
      const Vals total = e_.fold(
          bounds.first, bounds.second, 1, identities(tile, height), [&](Val entry, Vals sums) {
            const Val column = rows_.column(entry);
            for (std::size_t strip = 0; strip < tile.size(); ++strip) {
              for (int below = 0; below < height; ++below) {
                tiles_.accumulate(&sums[(below * tile.size()) + strip],
                                  at(row + below, column, entry + (length * below)), {tile[strip]});
              }
            }
            return sums;
          });
      for (int below = 0; below < height; ++below) {
        tiles_.finish(&total[below * tile.size()], at(row + below), tile);
      }
    };
    tiles_.for_each_tile(emit_tile, height);
  }

  [[nodiscard]] Vals identities(const Tile& tile, int rows) const {
    Vals all;
    for (int row = 0; row < rows; ++row) {
      std::ranges::copy(tiles_.identities(tile), std::back_inserter(all));
    }
    return all;
  }

  KernelFunction& f_;
  Emitter& e_;
  PointEmitter points_;
  Segments rows_;
  int column_loop_;
  WidthTiles tiles_;
};

} // namespace

const Schedule grouped_spmm{"grouped_spmm", matches, [](KernelFunction& function, Pass /*pass*/) {
                              GroupedProduct(function).emit();
                            }};

} // namespace spardial::kernels
