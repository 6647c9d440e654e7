// A product that keeps an inner level of a sparse tensor: transposed SpMM, SpMM on CSC or on
// unsorted COO, and MTTKRP in the later modes.
//
// Matches  C(j,k) = epilogue(reduce_i term(A(i,j), B(i,k), ...)) at any rank, with or without k.
//          The terms are contiguous along k, but for those that are the same for all j of a
//          segment.
// Emits    for this call's range of j: sums = identity, in C if it has no epilogue, or a scratch
//          for each i, narrow its entries to that range, or test each if they are unsorted, and for
//          each tile of columns:
//            for each entry: sums[j, tile] += the terms under it
//            for a sample of the i, in single precision: count a visit to each of its j, and move
//            the sums of a j that is visited often into a compensated total
//          C[range] = epilogue(sums + totals)
// Why      B's row stays in registers. Threads own ranges of the result, so they need no copies of
//          it and no atomics, and each element is summed in stored order however many there are.
//          The sample finds the long sums, whose error would grow, and leaves the others alone.
#include "compiler/emit/lanes.hpp"
#include "compiler/emit/level_walker.hpp"
#include "compiler/emit/long_sums.hpp"
#include "compiler/emit/schedule.hpp"
#include "compiler/emit/segments.hpp"
#include "support/element_types.hpp"

#include <map>
#include <tuple>
#include <utility>

namespace spardial::kernels {
namespace {

using namespace compiler;

// Multiples of 2^64 over the golden ratio are spread evenly, also along a band or a stride.
constexpr auto golden_step = static_cast<std::int64_t>(0x9E37'79B9'7F4A'7C15U);
// They deal the segments into 256 lots, of which 8 move the long sums.
constexpr int lot_bits = 8;
constexpr int moving_lots = 8;
constexpr double visits_of_long_sum = 5;
constexpr std::int64_t max_unsampled_entries = 128;

constexpr int entries_ahead = 32;
// For a smaller result, prefetching costs more than it saves.
constexpr std::int64_t cached_bytes = std::int64_t{8} << 20U;

// Whether the entries of a level must each be tested, as their coordinates may not ascend.
bool is_unsearchable(const Access& tensor, int level) {
  return tensor.layout.unordered || tensor.type.level(level).kind == LevelKind::singleton;
}

bool matches_scattered_product(const Statement& statement) {
  const auto shape = product_shape(statement);
  if (!shape || statement.splittable) {
    return false;
  }
  const Access& tensor = statement.tensors[shape->tensor];
  const int level = shape->kept_level;
  bool has_vectors = true;
  for_each_node(*statement.reduction(), [&](const Formula& node) {
    has_vectors &=
        !node.is(Kind::load) || !detail::contains(node.loops, shape->width_loop) ||
        statement.tensors[node.id].has_unit_stride(shape->width_loop) ||
        (tensor.type.rank == 2 && !detail::contains(node.loops, tensor.loop_of_level(level)));
  });
  return has_vectors && !tensor.type.is_blocked() &&
         tensor.type.level(level).kind != LevelKind::dense &&
         (level > 0 || (tensor.layout.unordered && tensor.type.rank == 2));
}

class ScatteredProduct {
public:
  explicit ScatteredProduct(KernelFunction& function)
      : f_(function), e_(function.emitter()), statement_(function.statement()),
        shape_(product_shape(statement_).value_or(ProductShape{})),
        loop_(statement_.tensors[shape_.tensor].loop_of_level(shape_.kept_level)),
        points_(function), tiles_(points_, shape_.width_loop, true),
        levels_(function, shape_.tensor) {
    std::tie(first_, last_) = f_.share({loop_, true});
    const Access& result = statement_.result();
    const ElementType type = points_.reduction().type;
    sums_in_place_ = statement_.formula.is(Kind::reduce) && type == result.type.element &&
                     (shape_.width_loop < 0 || result.has_unit_stride(shape_.width_loop));
    has_totals_ = points_.reduction().is_sum() && real_type(type) == ElementType::f32;
    // The scratch holds the sums unless they are in place, then the totals, then the visits.
    if (const int arrays = (sums_in_place_ ? 0 : 1) + (has_totals_ ? 2 : 0); arrays > 0) {
      scratch_ = f_.fixed_scratch(type, arrays, result.loops);
    }
  }

  void emit() {
    const Val zero = e_.index(0);
    const Val samples =
        (e_.index(max_unsampled_entries) < f_.size(shape_.tensor)) & (zero < tiles_.extent());
    for_each_tile_of_range(
        [&](const Point& row, const Tile& tile) { store(tiles_.identities(tile), row, tile); });
    if (has_totals_) {
      clear_visits(e_.select(samples, last_, first_));
    }
    const Val prefetch_end = find_prefetch_end();
    // The loop carries the number of lots whose segments are visited. Only those of the first few
    // count, so no row's sums depend on the other rows of the range.
    const auto add_segment = [&](const Point& parent, const Vals& lots) {
      if (prefetch_end) {
        e_.when(zero < prefetch_end, [&] { prefetch_ahead(parent, prefetch_end); });
      }
      emit_segment(parent, own_entries(parent));
      if (!has_totals_) {
        return lots;
      }
      const Val lot = (parent.entry * golden_step) >> (64 - lot_bits);
      return e_.branch(
          rarely(lot < lots[0]), [&] { return visit_segment(parent, lot, lots); },
          [&] { return lots; });
    };
    // Where the first level is kept, each of its entries is a segment.
    const Val lots = levels_.fold(
        0, levels_.children(0, zero), std::max(shape_.kept_level - 1, 0), levels_.root(),
        {e_.select(samples, e_.index(counted_lots()), zero)}, add_segment)[0];
    if (has_totals_) {
      e_.when(lots == e_.index(moving_lots), [&] { add_totals(); });
    }
    if (!sums_in_place_) {
      for_each_tile_of_range([&](const Point& row, const Tile& tile) {
        tiles_.finish(load(row, tile).data(), row, tile);
      });
    }
  }

private:
  // The end of the entries, if the result is large and a few of them lie far apart. Otherwise 0.
  Val find_prefetch_end() {
    const Access& matrix = statement_.tensors[shape_.tensor];
    if (!matrix.type.is_segmented() || matrix.layout.windowed || shape_.kept_level != 1 ||
        shape_.width_loop < 0) {
      return {};
    }
    const Segments segments(f_, shape_.tensor);
    const Val begin = segments.start(e_.index(0));
    const Val end = segments.start(f_.extent(matrix.loop_of_level(0)));
    const Val cached = e_.index(cached_bytes / detail::size_of(points_.reduction().type));
    const auto if_scattered = [&] {
      const Val middle = (begin + end) >> 1;
      const auto add_step = [&](Val entry, const Vals& total) {
        const Val step = segments.column(entry + 1) - segments.column(entry);
        return Vals{total[0] + e_.select(step < e_.index(0), e_.index(0) - step, step)};
      };
      const Val way = e_.fold(middle, middle + entries_ahead, 1, {e_.index(0)}, add_step)[0];
      return Vals{e_.select(f_.extent(loop_) < way, end, e_.index(0))};
    };
    return e_.branch((cached < f_.extent(loop_) * tiles_.extent()) &
                         (begin + (std::int64_t{4} * entries_ahead) < end),
                     if_scattered, [&] { return Vals{e_.index(0)}; })[0];
  }

  // The search of each segment is mispredicted, which keeps the core from looking ahead itself.
  void prefetch_ahead(const Point& parent, Val end) {
    const Range all = levels_.children(1, parent.entry);
    e_.loop(all.first + entries_ahead, minimum(all.second + entries_ahead, end), 1, [&](Val entry) {
      const Val at = levels_.coordinate(1, entry);
      Point row = levels_.root();
      row.coordinates[loop_] = e_.select((first_ <= at) & (at < last_), at, first_);
      for (const Val column : {e_.index(0), tiles_.extent() + -1}) {
        row.coordinates[shape_.width_loop] = column;
        sums_in_place_
            ? points_.prefetch_result(row)
            : e_.prefetch(scratch_, ((row.coordinates[loop_] - first_) * tiles_.extent()) + column);
      }
    });
  }

  // Visits are counted in the type of the sums, whose scratch they share.
  Val real(double value) { return e_.constant(value, points_.reduction().type); }
  Val is_long(Val visits) {
    const Val enough = e_.constant(visits_of_long_sum, ElementType::f32);
    const Val count = e_.convert(visits, points_.reduction().type, ElementType::f32);
    return e_.is_true(e_.call(Function::less_equal, ElementType::f32, {enough, count}),
                      ElementType::boolean);
  }

  [[nodiscard]] Val totals_of(Val row) const {
    return (row - first_) + ((last_ - first_) * (sums_in_place_ ? 0 : 1));
  }
  [[nodiscard]] Val visits_of(Val row) const {
    return (totals_of(last_) * tiles_.extent()) + (row - first_);
  }

  // A product, like a BLAS, may run on for a thousand terms before its sums are found to be long.
  [[nodiscard]] int counted_lots() const {
    return sums_products(points_.reduction()) ? 1 : moving_lots - 1;
  }

  void clear_visits(Val last) {
    const int lanes = e_.lanes_of(points_.reduction().type);
    const Val rest = first_ + round_down(last - first_, lanes);
    e_.loop(first_, rest, lanes,
            [&](Val row) { e_.store(points_.identity(lanes), scratch_, visits_of(row)); });
    e_.loop(rest, last, 1, [&](Val row) { e_.store(real(0), scratch_, visits_of(row)); });
  }

  // A row has totals from the visit that shows its sums to be long. Its sums then keep what the
  // totals have lost.
  Vals visit_segment(const Point& parent, Val lot, const Vals& lots) {
    const Val weight = e_.select(lot < e_.index(counted_lots()), real(1), real(0));
    const auto visit = [&](const Point& row, const Vals& so_far) {
      const Val at = row.coordinates[loop_];
      const Val before = e_.load(scratch_, visits_of(at));
      const Val visits = points_.combine(before, weight);
      e_.store(visits, scratch_, visits_of(at));
      const auto move_sums = [&](const Tile& tile) {
        Vals sums = load(row, tile);
        Vals totals = e_.branch(
            is_long(before), [&] { return tiles_.load(scratch_, totals_of(at), tile); },
            [&] { return tiles_.identities(tile); });
        for (std::size_t strip = 0; strip < tile.size(); ++strip) {
          const Val part = std::exchange(sums[strip], points_.identity(tile[strip].lanes));
          add_compensated(totals[strip], sums[strip], part);
        }
        tiles_.store(totals, scratch_, totals_of(at), tile);
        store(sums, row, tile);
      };
      const auto move_all = [&] {
        tiles_.for_each_tile(move_sums, 4);
        return Vals{e_.index(moving_lots)};
      };
      return e_.branch(is_long(visits), move_all, [&] { return so_far; });
    };
    return fold_own(parent, own_entries(parent), lots, visit);
  }

  void add_totals() {
    e_.loop(first_, last_, 1, [&](Val at) {
      const Val visits = e_.load(scratch_, visits_of(at));
      Point row = levels_.root();
      row.coordinates[loop_] = at;
      const auto add = [&](const Tile& tile) {
        Vals sums = load(row, tile);
        const Vals totals = tiles_.load(scratch_, totals_of(at), tile);
        for (std::size_t strip = 0; strip < tile.size(); ++strip) {
          sums[strip] = points_.combine(sums[strip], totals[strip]);
        }
        store(sums, row, tile);
      };
      e_.when(is_long(visits), [&] { tiles_.for_each_tile(add, 4); });
    });
  }

  void for_each_tile_of_range(const std::function<void(const Point&, const Tile&)>& body) {
    e_.loop(first_, last_, 1, [&](Val row) {
      Point point = levels_.root();
      point.coordinates[loop_] = row;
      tiles_.for_each_tile([&](const Tile& tile) { body(point, tile); });
    });
  }

  Vals load(const Point& row, const Tile& tile) {
    if (!sums_in_place_) {
      return tiles_.load(scratch_, row.coordinates[loop_] - first_, tile);
    }
    Vals sums;
    for (const Strip& strip : tile) {
      sums.push_back(points_.load(0, tiles_.on_strip({row.coordinates}, strip)));
    }
    return sums;
  }

  void store(const Vals& sums, const Point& row, const Tile& tile) {
    if (!sums_in_place_) {
      tiles_.store(sums, scratch_, row.coordinates[loop_] - first_, tile);
    } else {
      tiles_.finish(sums.data(), row, tile);
    }
  }

  Range own_entries(const Point& parent) {
    const int level = shape_.kept_level;
    const Range all =
        level == 0 ? Range{parent.entry, parent.entry + 1} : levels_.children(level, parent.entry);
    if (is_unsearchable(statement_.tensors[shape_.tensor], level)) {
      return all;
    }
    const auto narrowed = [&] {
      const Val begin = levels_.lower_bound(level, all, first_);
      return Vals{begin, levels_.lower_bound(level, {begin, all.second}, last_)};
    };
    const Vals own = e_.branch(last_ - first_ < f_.extent(loop_), narrowed,
                               [&] { return Vals{all.first, all.second}; });
    return {own[0], own[1]};
  }

  Vals fold_own(const Point& parent, Range own, const Vals& initial,
                const LevelWalker::Body& body) {
    const int level = shape_.kept_level;
    if (!is_unsearchable(statement_.tensors[shape_.tensor], level)) {
      return levels_.fold(level, own, level, parent, initial, body);
    }
    const auto if_own = [&](const Point& row, const Vals& carried) {
      const Val at = row.coordinates[loop_];
      return e_.branch((first_ <= at) & (at < last_), [&] { return body(row, carried); },
                       [&] { return carried; });
    };
    return level == 0 ? if_own(parent, initial)
                      : levels_.fold(level, own, level, parent, initial, if_own);
  }

  // LLVM would load what a segment's terms share again after each store.
  std::function<Val(int)> shared_factors(const Point& parent) {
    std::map<int, Val> shared;
    const detail::Loops& stored = statement_.tensors[shape_.tensor].loops;
    for_each_node(points_.reduction(), [&](const Formula& node) {
      if (stored.size() == 2 && shape_.kept_level == 1 && node.is(Kind::load) && !node.sparse &&
          !detail::contains(node.loops, loop_)) {
        shared[node.id] = points_.load(node.id, parent);
      }
    });
    return [shared](int tensor) { return shared.contains(tensor) ? shared.at(tensor) : Val(); };
  }

  void emit_segment(const Point& parent, Range own) {
    // Half of the registers are left for what the segment's terms share.
    const auto emit_tile = [&](const Tile& tile) {
      std::vector<std::function<Val(int)>> factors;
      for (const Strip& strip : tile) {
        factors.push_back(shared_factors(tiles_.on_strip(parent, strip)));
      }
      const auto add = [&](Point entry, Vals sums) {
        for (std::size_t strip = 0; strip < tile.size(); ++strip) {
          entry.supply = factors[strip];
          sums[strip] = points_.accumulate(sums[strip], tiles_.on_strip(entry, tile[strip]));
        }
        return sums;
      };
      fold_own(parent, own, {}, [&](const Point& row, const Vals& none) {
        store(levels_.fold_entries(shape_.kept_level, row, load(row, tile), add), row, tile);
        return none;
      });
    };
    tiles_.for_each_tile(emit_tile, 2);
  }

  KernelFunction& f_;
  Emitter& e_;
  const Statement& statement_;
  ProductShape shape_;
  /// The sparse operand's loop that the result keeps.
  int loop_;
  PointEmitter points_;
  WidthTiles tiles_;
  LevelWalker levels_;
  Val first_;
  Val last_;
  /// There is no epilogue, so the sums are made in the result.
  bool sums_in_place_ = false;
  bool has_totals_ = false;
  Val scratch_;
};

} // namespace

extern const Schedule scattered_product{"scattered_product", matches_scattered_product,
                                        emit_with<ScatteredProduct>};

} // namespace spardial::kernels
