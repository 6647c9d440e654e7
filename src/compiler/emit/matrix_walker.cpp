#include "compiler/emit/matrix_walker.hpp"

#include "compiler/emit/lanes.hpp"

#include <algorithm>
#include <cstdint>
#include <map>

namespace spardial::compiler {
namespace {

using detail::Band;

constexpr int entries_per_turn = 4;
constexpr int indices_per_step = 8;

// Rows that are shorter than this on average lose more to their branches than listing them costs.
constexpr std::int64_t min_branching_length = 12;
constexpr std::int64_t listed_entries = 512;
// A processor learns the branches of this many rows, when a call is repeated.
constexpr std::int64_t max_learnt_rows = 15'000;
constexpr std::int64_t row_samples = 32;

// A longer row is halved before it is scanned.
constexpr std::int64_t max_scanned_entries = 64;

void unrolled_loop(Range range, const std::function<void(Val)>& body) {
  Emitter& e = range.first.emitter();
  for_each_vector(range, range.second, entries_per_turn, [&](Val first, int count) {
    for (int step = 0; step < count; ++step) {
      body(first + e.index(step));
    }
  });
}

} // namespace

int lanes_for(Emitter& e, const Formula& formula) {
  int lanes = e.lanes_of(ElementType::f32);
  for_each_node(formula, [&](const Formula& node) {
    if (!node.is_number() && !node.is(Kind::index)) {
      lanes = std::min(lanes, e.lanes_of(node.type));
    }
  });
  return computes_lane_by_lane(formula) ? 1 : lanes;
}

MatrixWalker::MatrixWalker(PointEmitter& points, int tensor)
    : points_(points), f_(points.function()), e_(f_.emitter()), segments_(f_, tensor) {}

bool MatrixWalker::is_split() const { return f_.statement().splittable && outer_loop() == 0; }

Val MatrixWalker::segment_count() const {
  const Level outer = access().type.level(0);
  if (outer.kind != LevelKind::dense) {
    return e_.to_index(e_.load(f_.offsets(segments_.tensor(), 0), e_.index(1)));
  }
  return f_.extent(outer_loop()) / (is_split() ? 1 : outer.block);
}

Val MatrixWalker::row_of(Val segment) const {
  return access().type.level(0).kind == LevelKind::dense
             ? segment
             : e_.to_index(e_.load(f_.indices(segments_.tensor(), 0), segment));
}

Range MatrixWalker::positions() const {
  if (access().type.is_list()) {
    return {e_.index(0), f_.size(segments_.tensor())};
  }
  return {segments_.start(e_.index(0)), segments_.start(segment_count())};
}

Val MatrixWalker::first_segment(Val position) const {
  const Val zero = e_.index(0);
  const auto search = [&] {
    return Vals{bisect(zero, segment_count(),
                       [&](Val segment) { return segments_.start(segment) <= position; })};
  };
  return e_.branch(segments_.start(zero) < position, search, [&] { return Vals{zero}; })[0];
}

void MatrixWalker::for_each_segment(Range range, const SegmentBody& body) const {
  if (is_split()) {
    e_.fold(e_.index(0), segment_count(), 1, {range.first}, [&](Val row, const Vals& begin) {
      const Val next = segments_.start(row + 1);
      body(row, {begin[0], segments_.end(row, begin[0], next)});
      return Vals{next};
    });
    return;
  }
  // The loop carries a segment, and where its entries in the range start.
  repeat_while(
      {first_segment(range.first), range.first},
      [&](const Vals& at) { return at[1] < range.second; },
      [&](const Vals& at) {
        const Val next = segments_.start(at[0] + 1);
        const Val end = segments_.end(at[0], segments_.start(at[0]), next);
        body(row_of(at[0]), {at[1], minimum(end, range.second)});
        return Vals{at[0] + 1, next};
      });
}

// LLVM would load what a row's entries share again after each store.
std::function<Val(int)> MatrixWalker::row_factors(Val row) const {
  Point point{Vals(f_.statement().loop_count(), row)};
  std::map<int, Val> shared;
  for_each_node(points_.reduction(), [&](const Formula& node) {
    if (node.is(Kind::load) && node.loops == detail::Loops{outer_loop()}) {
      shared[node.id] = points_.load(node.id, point);
    }
  });
  return [shared](int tensor) { return shared.contains(tensor) ? shared.at(tensor) : Val(); };
}

// Whether the rows are many and short, and a sample of them differ in length from their neighbours.
Val MatrixWalker::mispredicts_rows() const {
  const Val rows = segment_count();
  const auto are_uneven = [&] {
    const auto length = [&](Val row) { return segments_.start(row + 1) - segments_.start(row); };
    const Val changes = e_.fold(
        e_.index(0), e_.index(row_samples), 1, {e_.index(0)}, [&](Val k, const Vals& count) {
          const Val row = (rows / row_samples * k) + k;
          return Vals{e_.select(length(row) == length(row + 1), count[0], count[0] + 1)};
        })[0];
    return e_.index(row_samples / 2) < changes;
  };
  return and_then((e_.index(max_learnt_rows) < rows) &
                      (f_.size(segments_.tensor()) < rows * min_branching_length),
                  are_uneven);
}

// Each row's number is spread over its entries by whole vectors, which the next row overwrites.
void MatrixWalker::for_each_listed_entry(Range range,
                                         const std::function<void(const Point&)>& body) const {
  constexpr ElementType integer = ElementType::i64;
  const Val rows = f_.local_buffer(integer, listed_entries + indices_per_step);
  const auto list_and_visit = [&](Val first, const Vals& segment) {
    const Val last = minimum(first + listed_entries, range.second);
    const Vals after = repeat_while(
        {segment[0], first}, [&](const Vals& at) { return at[1] < last; },
        [&](const Vals& at) {
          const Val next = segments_.start(at[0] + 1);
          const Val row = e_.broadcast(e_.from_index(row_of(at[0]), integer), indices_per_step);
          e_.store(row, rows, at[1] - first);
          e_.loop(at[1] + indices_per_step, minimum(next, last), indices_per_step,
                  [&](Val entry) { e_.store(row, rows, entry - first); });
          return Vals{at[0] + 1, next};
        });
    unrolled_loop({first, last},
                  [&](Val entry) { body(at(e_.to_index(e_.load(rows, entry - first)), entry)); });
    return Vals{after[0] + -1};
  };
  e_.fold(range.first, range.second, listed_entries, {first_segment(range.first)}, list_and_visit);
}

void MatrixWalker::for_each_entry(Range range, const std::function<void(const Point&)>& body,
                                  bool needs_rows, const Band* band) const {
  if (access().type.is_list() || !(needs_rows || access().layout.windowed)) {
    unrolled_loop(range, [&](Val entry) { body(at(e_.index(0), entry)); });
    return;
  }
  const auto by_rows = [&] {
    for_each_segment(range, [&](Val row, Range own) {
      const std::function<Val(int)> shared = row_factors(row);
      unrolled_loop(band == nullptr ? own : in_band(*band, row, own), [&](Val entry) {
        Point point = at(row, entry);
        point.supply = shared;
        body(point);
      });
    });
  };
  if (band != nullptr || access().layout.windowed) {
    by_rows();
    return;
  }
  either(mispredicts_rows(), [&] { for_each_listed_entry(range, body); }, by_rows);
}

Val MatrixWalker::stored_coordinates(int level, Val entry, int lanes) const {
  constexpr ElementType integer = ElementType::i64;
  const Val stored = e_.convert(e_.load(f_.indices(segments_.tensor(), level), entry, lanes),
                                access().type.index, integer);
  return access().layout.windowed
             ? stored - e_.broadcast(e_.from_index(f_.origin(segments_.tensor()), integer), lanes)
             : stored;
}

// The first entry of a sorted row whose stored index exceeds a limit, or else the row's end.
Val MatrixWalker::first_beyond(Range own, Val limit) const {
  const Val indices = f_.indices(segments_.tensor(), 1);
  const auto is_within = [&](Val entry) { return e_.to_index(e_.load(indices, entry)) <= limit; };
  const Val start = repeat_while(
      {own.first, own.second},
      [&](const Vals& left) { return left[0] + max_scanned_entries < left[1]; },
      [&](const Vals& left) {
        const Val middle = (left[0] + left[1]) / 2;
        const Val holds = is_within(middle);
        return Vals{e_.select(holds, middle, left[0]), e_.select(holds, left[1], middle)};
      })[0];
  const auto one_by_one = [&] {
    return Vals{advance_while(start, [&](Val entry) {
      return and_then(entry < own.second, [&] { return is_within(entry); });
    })};
  };

  // Vectors reach into the next rows. A bit at the row's end stops the search there.
  const bool is_narrow = access().type.index == ElementType::i32;
  const ElementType type = is_narrow ? ElementType::i32 : ElementType::i64;
  const int lanes = (is_narrow ? 2 : 1) * indices_per_step;
  const Val held = is_narrow ? minimum(maximum(limit, e_.index(-1)), e_.index(INT32_MAX)) : limit;
  const Val limits = e_.broadcast(e_.from_index(held, type), lanes);
  const auto stops_from = [&](Val entry) {
    const Val stored = e_.convert(e_.load(indices, entry, lanes), access().type.index, type);
    const Val end = e_.index(1) << minimum(own.second - entry, e_.index(lanes + 1));
    return (lane_bits(limits < stored) | end) & ((2 << lanes) - 1);
  };
  const auto by_vectors = [&] {
    const Vals last = repeat_while(
        {start, stops_from(start)}, [&](const Vals& at) { return at[1] == e_.index(0); },
        [&](const Vals& at) { return Vals{at[0] + lanes, stops_from(at[0] + lanes)}; });
    return Vals{last[0] + e_.count_bits((last[1] ^ (last[1] + -1)) >> 1)};
  };
  return e_.branch(own.second + lanes <= f_.size(segments_.tensor()), by_vectors, one_by_one)[0];
}

Range MatrixWalker::in_band(const Band& band, Val row, Range own) const {
  constexpr ElementType integer = ElementType::i64;
  const auto plus = [&](Val a, Val b) {
    return e_.call(Function::saturating_add, integer, {a, b});
  };
  const auto negated = [&](Val a) { return plus(a ^ -1, e_.constant(1, integer)); };
  const Val bound = e_.convert(points_.evaluate(band.bound, {}), band.bound.type, integer);
  Val shift = band.is_mirrored ? negated(bound) : bound;
  if (band.side != Band::Side::first) {
    shift = plus(shift, e_.constant(-1, integer));
  }
  if (access().layout.windowed) {
    shift = plus(shift, e_.from_index(f_.origin(segments_.tensor()), integer));
  }
  // A row is never negative, so the sum can overflow only upwards.
  const Val coordinate = e_.to_index(f_.coordinate(outer_loop(), row));
  const Val edge =
      first_beyond(own, coordinate + minimum(e_.to_index(shift), e_.index(INT64_MAX) - coordinate));
  if (band.side != Band::Side::once) {
    return band.side == Band::Side::first ? Range{own.first, edge} : Range{edge, own.second};
  }
  const Val is_stored =
      and_then(edge < own.second, [&] { return segments_.column(edge) == coordinate; });
  return {edge, e_.select(is_stored, edge + 1, edge)};
}

Val MatrixWalker::reduce(Val row, Range own) const {
  const int lanes = std::min(entries_per_turn, lanes_for(e_, points_.reduction()));
  const std::int64_t step = std::int64_t{2} * lanes;
  const Val rest = own.first + round_down(own.second - own.first, step);
  const Vals sums = e_.fold(own.first, rest, step, Vals(2, points_.identity(lanes)),
                            [&](Val entry, const Vals& in) {
                              return Vals{points_.accumulate(in[0], at(row, entry, lanes)),
                                          points_.accumulate(in[1], at(row, entry + lanes, lanes))};
                            });
  return e_.fold(rest, own.second, 1, {points_.narrow(points_.combine(sums[0], sums[1]))},
                 [&](Val entry, const Vals& sum) {
                   return Vals{points_.accumulate(sum[0], at(row, entry))};
                 })[0];
}

Point MatrixWalker::at(Val row, Val entry, int lanes) const {
  const bool is_list = access().type.is_list();
  Point point{Vals(f_.statement().loop_count(), e_.index(0)), entry};
  if (lanes == 1) {
    point.coordinates[outer_loop()] = is_list ? row_of(entry) : row;
    point.coordinates[inner_loop()] = segments_.column(entry);
    return point;
  }
  point.coordinates[outer_loop()] = is_list ? e_.index(0) : row;
  point.along = inner_loop();
  point.lanes = lanes;
  point.supply = [this, row, entry, lanes, is_list](int tensor) {
    const Access& other = f_.statement().tensors[tensor];
    if (other.type.is_sparse() || !(is_list || detail::contains(other.loops, inner_loop()))) {
      return Val();
    }
    Vals elements;
    for (int lane = 0; lane < lanes; ++lane) {
      elements.push_back(points_.load(tensor, at(row, entry + lane)));
    }
    return e_.from_lanes(elements);
  };
  point.lane_coordinates = [this, entry, lanes, is_list](int loop) {
    const bool is_inner = loop == inner_loop();
    return is_inner || is_list ? stored_coordinates(is_inner ? 1 : 0, entry, lanes) : Val();
  };
  return point;
}

Point MatrixWalker::in_block(Val row, Val block, Val down, Val across) const {
  const int height = access().type.level(0).block;
  const int width = access().type.level(1).block;
  const bool is_by_rows = access().loop_of_level(2) == outer_loop();
  Point point{Vals(f_.statement().loop_count(), e_.index(0)),
              (block * (std::int64_t{height} * width)) +
                  (is_by_rows ? (down * width) + across : (across * height) + down)};
  point.coordinates[outer_loop()] = (row * height) + down;
  if (is_split()) {
    // A coordinate is later moved by the range's first row, which here is a row of blocks.
    const Val skipped = f_.index_parameter({Parameter::Role::first_row}) * (height - 1);
    point.coordinates[outer_loop()] = point.coordinates[outer_loop()] + skipped;
  }
  point.coordinates[inner_loop()] = (segments_.column(block) * width) + across;
  return point;
}

Vals MatrixWalker::fold_block(Val row, Val block, int lanes, const Vals& initial,
                              const std::function<Vals(const Point&, const Vals&)>& body) const {
  const bool is_by_rows = access().loop_of_level(2) == outer_loop();
  const int length = access().type.level(3).block;
  return fold_few(e_, access().type.level(2).block, initial, [&](Val line, Vals carried) {
    const auto visit = [&](Val first, int count, const Vals& so_far) {
      Point point =
          is_by_rows ? in_block(row, block, line, first) : in_block(row, block, first, line);
      point.along = access().loop_of_level(3);
      point.lanes = count;
      return body(point, so_far);
    };
    carried = fold_few(e_, length / lanes, carried, [&](Val strip, const Vals& so_far) {
      return visit(strip * lanes, lanes, so_far);
    });
    const int rest = length % lanes;
    return rest == 0 ? carried : visit(e_.index(length - rest), rest, carried);
  });
}

} // namespace spardial::compiler
