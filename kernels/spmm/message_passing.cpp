// Message passing: any formula of an edge and its two ends, reduced over each row of edges.
//
// Matches  C(i,h,k) = epilogue(reduce_{e,j} term(T(i,e,j), W(e,h), X(j,h,k), U(i,h), ...)), where
//          row i of T lists pairs (e, j). The heads h and the width k are optional, and k may be
//          reduced too. With the edges as rows, each has one pair, and nothing is added up.
// Emits    for each row i, each group of heads, and each tile of the width:
//            for each pair: sums[h] = combine(sums[h], term(i, e, j, h, tile)) for each head h
//            C[i, group, tile] = epilogue(sums)
//          Where k is reduced, the group's sums fold into one vector with a lane for each head.
// Why      A message lives only in registers, and the edges' own data stays in the caller's order.
//          The pairs point all over memory, so what a later one reads is prefetched.
#include "compiler/emit/narrow_each.hpp"
#include "compiler/emit/schedule.hpp"
#include "compiler/emit/segments.hpp"
#include "compiler/emit/width_tiles.hpp"
#include "ir/forms.hpp"
#include "support/element_types.hpp"

#include <algorithm>
#include <bit>

namespace spardial::kernels {
namespace {

using namespace compiler;
using detail::contains;
using detail::Loops;

constexpr int pairs_ahead = 12;
// The hardware follows a longer row by itself.
constexpr int max_prefetched_lines = 4;

// The loops that only dense tensors have: those of the result, and then the reduced ones.
Loops dense_loops(const Statement& statement) {
  Loops loops = statement.result().loops;
  detail::add_missing(loops, statement.reduction()->loops);
  const Loops& sparse = sparse_loads(statement.formula)[0]->loops;
  std::erase_if(loops, [&](int loop) { return contains(sparse, loop); });
  return loops;
}

bool matches_message_passing(const Statement& statement) {
  const auto loads = sparse_loads(statement.formula);
  if (!PointEmitter::applies(statement) || !statement.splittable || loads.size() != 1 ||
      statement.output != detail::Output::dense || has_complex_numbers(statement) ||
      !detail::is_incidence(statement.tensors[loads[0]->id].type)) {
    return false;
  }
  const Loops& reduced = statement.reduction()->loops;
  return detail::restricted(loads[0]->loops, reduced).size() == 2 && reduced.size() <= 3 &&
         dense_loops(statement).size() <= 2;
}

class MessagePassing {
public:
  explicit MessagePassing(KernelFunction& function)
      : f_(function), e_(function.emitter()), statement_(function.statement()), points_(function),
        rows_(function, sparse_loads(statement_.formula)[0]->id), dense_(dense_loops(statement_)),
        width_loop_(dense_.empty() ? -1 : dense_.back()),
        head_loop_(dense_.size() == 2 ? dense_[0] : -1), tiles_(points_, width_loop_),
        last_pair_(rows_.start(f_.extent(0)) + -1) {}

  void emit() {
    const bool reduces_width = contains(points_.reduction().loops, width_loop_);
    e_.loop(e_.index(0), f_.extent(0), 1, [&](Val row) {
      Point point{Vals(statement_.loop_count(), e_.index(0))};
      point.coordinates[0] = row;
      for_each_group(point, [&](const Point& first, int group) {
        if (reduces_width) {
          reduce_width(first, group);
        } else {
          tiles_.for_each_tile([&](const Tile& tile) { keep_width(first, group, tile); }, group);
        }
      });
    });
  }

private:
  using Step = std::function<Vals(const Point& pair, Vals sums)>;

  // Heads go together only while their whole widths fit the registers.
  void for_each_group(const Point& row, const std::function<void(const Point&, int)>& body) {
    if (head_loop_ < 0) {
      body(row, 1);
      return;
    }
    const std::int64_t heads = statement_.extents[head_loop_];
    if (heads == detail::dynamic_extent) {
      e_.loop(e_.index(0), f_.extent(head_loop_), 1,
              [&](Val head) { body(at_head(row, head), 1); });
      return;
    }
    const std::int64_t fitting =
        std::clamp(e_.target().vector_registers / 2 / tiles_.vectors(), 1, 8);
    for (std::int64_t done = 0; done < heads;) {
      const auto group =
          static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(heads - done, fitting))));
      const std::int64_t stop = heads - ((heads - done) % group);
      e_.loop(e_.index(done), e_.index(stop), group,
              [&](Val head) { body(at_head(row, head), group); });
      done = stop;
    }
  }

  [[nodiscard]] Point at_head(Point point, Val offset) const {
    if (head_loop_ >= 0) {
      point.coordinates[head_loop_] = point.coordinates[head_loop_] + offset;
    }
    return point;
  }

  Point at_pair(Point row, Val entry) {
    for (const int level : {1, 2}) {
      row.coordinates[rows_.access().loop_of_level(level)] =
          e_.to_index(e_.load(f_.indices(rows_.tensor(), level), entry));
    }
    row.entry = entry;
    return row;
  }

  // The elements of a tensor that a group reads at one pair, if its heads lie side by side.
  [[nodiscard]] std::int64_t stretch(const Formula& load, int group) const {
    const std::int64_t width =
        contains(load.loops, width_loop_) ? statement_.extents[width_loop_] : 1;
    return (width == detail::dynamic_extent ? cache_line : width) *
           (contains(load.loops, head_loop_) ? group : 1);
  }

  void prefetch(const Point& later, int group) {
    for_each_node(points_.reduction(), [&](const Formula& node) {
      if (!node.is(Kind::load) || node.sparse || node.is_number() || contains(node.loops, 0) ||
          detail::restricted(node.loops, rows_.access().loops).empty()) {
        return;
      }
      const std::int64_t line = cache_line / detail::size_of(node.type);
      const Val start = points_.address(node.id, later).first;
      const std::int64_t end = std::min(stretch(node, group), max_prefetched_lines * line);
      for (std::int64_t offset = 0; offset < end; offset += line) {
        e_.prefetch(f_.values(node.id), start + offset);
      }
    });
  }

  Vals fold_pairs(const Point& row, const Point& prefetched, int group, const Vals& identities,
                  const Step& step) {
    const auto [begin, end] = rows_.bounds(row.coordinates[0]);
    return e_.fold(begin, end, 1, identities, [&](Val entry, const Vals& sums) {
      if (width_loop_ >= 0) {
        prefetch(at_pair(prefetched, minimum(entry + pairs_ahead, last_pair_)), group);
      }
      return step(at_pair(row, entry), sums);
    });
  }

  void keep_width(const Point& row, int group, const Tile& tile) {
    const Vals sums = fold_pairs(
        row, tiles_.on_strip(row, tile[0]), group, tiles_.identities(tile, group),
        [&](const Point& pair, Vals partial) {
          for (int head = 0; head < group; ++head) {
            tiles_.accumulate(&partial[head * tile.size()], at_head(pair, e_.index(head)), tile);
          }
          return partial;
        });
    for (int head = 0; head < group; ++head) {
      tiles_.finish(&sums[head * tile.size()], at_head(row, e_.index(head)), tile);
    }
  }

  void reduce_width(const Point& row, int group) {
    const std::int64_t width = statement_.extents[width_loop_];
    int lanes = tiles_.is_scalar() ? 1 : e_.lanes_of(points_.reduction().type);
    if (width != detail::dynamic_extent) {
      lanes = std::min(lanes, static_cast<int>(std::bit_ceil(static_cast<unsigned>(width))));
    }
    const Val extent = tiles_.extent();
    const Val whole = round_down(extent, lanes);
    const auto add_pair = [&](const Point& pair, Vals sums) {
      const auto add_strip = [&](Vals partial, const Strip& strip) {
        for (int head = 0; head < group; ++head) {
          tiles_.accumulate(&partial[head], at_head(pair, e_.index(head)), {strip});
        }
        return partial;
      };
      sums = e_.fold(e_.index(0), whole, lanes, sums, [&](Val start, const Vals& partial) {
        return add_strip(partial, {start, lanes});
      });
      const bool has_tail = lanes > 1 && (width == detail::dynamic_extent || width % lanes != 0);
      return has_tail ? add_strip(sums, {whole, lanes, e_.first_lanes(extent - whole, lanes)})
                      : sums;
    };
    const Val sums = narrow_each(
        points_, fold_pairs(row, row, group, Vals(group, points_.identity(lanes)), add_pair));
    const Point heads{row.coordinates, {}, head_loop_, group};
    points_.store_dense(points_.epilogue(sums, heads), heads);
  }

  KernelFunction& f_;
  Emitter& e_;
  const Statement& statement_;
  PointEmitter points_;
  Segments rows_;
  Loops dense_;
  /// Either is -1 where the statement lacks that loop.
  int width_loop_;
  int head_loop_;
  WidthTiles tiles_;
  Val last_pair_;
};

} // namespace

extern const Schedule message_passing{"message_passing", matches_message_passing,
                                      emit_with<MessagePassing>};

} // namespace spardial::kernels
