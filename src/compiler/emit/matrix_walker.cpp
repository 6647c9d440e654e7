#include "compiler/emit/matrix_walker.hpp"

#include "compiler/emit/lanes.hpp"

#include <algorithm>

namespace spardial::compiler {
namespace {

using detail::Band;

constexpr int entries_per_turn = 4;
constexpr int indices_per_step = 8;

// Rows that are shorter than this on average lose more to their branches than listing them costs.
constexpr std::int64_t min_branching_length = 16;
constexpr std::int64_t listed_entries = 512;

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
                                  const Band* band) const {
  if (access().type.is_list()) {
    unrolled_loop(range, [&](Val entry) { body(at({}, entry)); });
    return;
  }
  const auto by_rows = [&] {
    for_each_segment(range, [&](Val row, Range own) {
      unrolled_loop(band == nullptr ? own : in_band(*band, row, own),
                    [&](Val entry) { body(at(row, entry)); });
    });
  };
  if (band != nullptr || access().layout.windowed) {
    by_rows();
    return;
  }
  // A processor learns all the branches of a small matrix.
  const Val entries = f_.size(segments_.tensor());
  either((e_.index(listed_entries) < entries) & (entries < segment_count() * min_branching_length),
         [&] { for_each_listed_entry(range, body); }, by_rows);
}

Val MatrixWalker::stored_coordinates(int level, Val entry, int lanes, Val mask) const {
  constexpr ElementType integer = ElementType::i64;
  const Val stored = e_.convert(e_.load(f_.indices(segments_.tensor(), level), entry, lanes, mask),
                                access().type.index, integer);
  return access().layout.windowed
             ? stored - e_.broadcast(e_.from_index(f_.origin(segments_.tensor()), integer), lanes)
             : stored;
}

// The condition holds for the first entries of the row, and then for none.
Val MatrixWalker::skip_while(Val row, Range own, const Formula& condition) const {
  const Val start = repeat_while(
      {own.first, own.second},
      [&](const Vals& left) { return left[0] + max_scanned_entries < left[1]; },
      [&](const Vals& left) {
        const Val middle = (left[0] + left[1]) / 2;
        const Val holds = points_.holds(condition, at(row, middle));
        return Vals{e_.select(holds, middle, left[0]), e_.select(holds, left[1], middle)};
      })[0];
  const Val step = e_.index(indices_per_step);
  const auto count_vector = [&](const Vals& so_far) {
    const Val mask = e_.first_lanes(minimum(own.second - so_far[0], step), indices_per_step);
    Point point = at(row, so_far[0], indices_per_step);
    point.lane_coordinates = [&](int loop) {
      return loop == inner_loop() ? stored_coordinates(1, so_far[0], indices_per_step, mask)
                                  : Val();
    };
    const Val count = e_.count_bits(lane_bits(points_.holds(condition, point) & mask));
    return Vals{so_far[0] + count, count};
  };
  return repeat_while(
      {start, step}, [&](const Vals& so_far) { return so_far[1] == step; }, count_vector)[0];
}

Range MatrixWalker::in_band(const Band& band, Val row, Range own) const {
  if (band.side == Band::Side::first) {
    return {own.first, skip_while(row, own, band.condition)};
  }
  if (band.side == Band::Side::last) {
    return {skip_while(row, own, is_zero(band.condition)), own.second};
  }
  const Val first = skip_while(
      row, own,
      call(Function::less, {detail::loop_index(inner_loop()), detail::loop_index(outer_loop())}));
  const Val is_stored =
      and_then(first < own.second, [&] { return points_.holds(band.condition, at(row, first)); });
  return {first, e_.select(is_stored, first + 1, first)};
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
