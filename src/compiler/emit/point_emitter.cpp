#include "compiler/emit/point_emitter.hpp"

#include <numeric>

namespace spardial::compiler {

using detail::contains;

std::pair<Val, Val> PointEmitter::address(int tensor, const Point& point) {
  const detail::Loops& loops = statement_.tensors[tensor].loops;
  Val start = e_.index(0);
  Val step = start;
  for (int dimension = 0; dimension < std::ssize(loops); ++dimension) {
    const Val stride = f_.stride(tensor, dimension);
    const bool is_along = loops[dimension] == point.along;
    if (is_along) {
      step = step + stride;
    }
    if (!is_along || point.columns.empty()) {
      start = start + (point.coordinates[loops[dimension]] * stride);
    }
  }
  return {start, step};
}

Val PointEmitter::load(int tensor, const Point& point) {
  const Access& access = statement_.tensors[tensor];
  const int lanes = contains(access.loops, point.along) ? point.lanes : 1;
  if (access.type.rank == 0) {
    return f_.number(tensor);
  }
  if (point.known.second && tensor == point.known.first) {
    return point.known.second;
  }
  if (const Val supplied = point.supply ? point.supply(tensor) : Val()) {
    return supplied;
  }
  const Val values = f_.values(tensor);
  if (access.type.is_sparse()) {
    return e_.load(values, point.entry, lanes, point.mask);
  }
  const auto [start, step] = address(tensor, point);
  if (lanes == 1 || (point.columns.empty() && access.has_unit_stride(point.along))) {
    return e_.load(values, start, lanes, point.mask);
  }
  if (point.columns.size() == 1) {
    return e_.gather(values, start, point.columns[0], point.mask);
  }
  Vals elements;
  for (int lane = 0; lane < lanes; ++lane) {
    const Val coordinate = point.columns.empty() ? e_.index(lane) : point.columns[lane];
    elements.push_back(e_.load(values, start + (coordinate * step)));
  }
  return e_.from_lanes(elements);
}

void PointEmitter::prefetch_terms(const Point& point, int loop) {
  for_each_node(reduction_, [&](const Formula& node) {
    if (node.is(Kind::load) && !node.sparse && contains(node.loops, loop)) {
      e_.prefetch(f_.values(node.id), address(node.id, point).first);
    }
  });
}

void PointEmitter::store_dense(Val value, const Point& point) {
  const auto [start, step] = address(0, point);
  value = e_.broadcast(value, point.lanes);
  if (point.lanes == 1 || statement_.result().has_unit_stride(point.along)) {
    e_.store(value, f_.values(0), start, point.mask);
    return;
  }
  for (int lane = 0; lane < point.lanes; ++lane) {
    e_.store(e_.lane(value, lane), f_.values(0), start + (step * lane));
  }
}

Val PointEmitter::coordinate(int loop, const Point& point) {
  if (const Val supplied = point.lane_coordinates ? point.lane_coordinates(loop) : Val()) {
    return supplied;
  }
  if (loop != point.along || point.lanes == 1) {
    return f_.coordinate(loop, point.coordinates[loop]);
  }
  Vals lanes;
  for (int lane = 0; lane < point.lanes; ++lane) {
    lanes.push_back(f_.coordinate(loop, point.columns.empty() ? point.coordinates[loop] + lane
                                                              : point.columns[lane]));
  }
  return e_.from_lanes(lanes);
}

Leaves PointEmitter::leaves(const Point& point, Val reduced) {
  return [this, &point, reduced](const Formula& node) {
    if (node.is(Kind::index)) {
      return coordinate(node.id, point);
    }
    return node.is(Kind::load) ? load(node.id, point) : (node.is(Kind::reduce) ? reduced : Val());
  };
}

Val PointEmitter::evaluate(const Formula& formula, const Point& point, const Vals& inputs) {
  return emit_formula(e_, formula, leaves(point), inputs);
}

Val PointEmitter::holds(const Formula& condition, const Point& point, const Vals& inputs) {
  return e_.is_true(e_.broadcast(evaluate(condition, point, inputs), point.lanes), condition.type);
}

Val PointEmitter::identity(int lanes) {
  return e_.broadcast(emit_identity(e_, reduction_, leaves({})), lanes);
}

Val PointEmitter::term(const Point& point) {
  return emit_as(e_, reduction_.operands[0], reduction_.type, leaves(point));
}

Val PointEmitter::accumulate(Val partial, const Point& point) {
  const Val next =
      e_.broadcast(emit_accumulate(e_, reduction_, partial, leaves(point)), partial.lanes());
  // Along a loop of the result, the lanes that are masked off are never stored anyway.
  const bool is_reduced = contains(reduction_.loops, point.along);
  return point.mask && is_reduced ? e_.select(point.mask, next, partial) : next;
}

Val PointEmitter::combine(Val a, Val b) {
  return e_.broadcast(emit_combine(e_, reduction_, a, b, leaves({})), a.lanes());
}

Val PointEmitter::narrow(Val partial) {
  while (partial.lanes() > 1) {
    std::vector<std::int64_t> positions(partial.lanes());
    std::iota(positions.begin(), positions.end(), 0);
    const std::size_t half = positions.size() / 2;
    const Val low = e_.shuffle(partial, partial, std::span(positions).first(half));
    partial = combine(low, e_.shuffle(partial, partial, std::span(positions).last(half)));
  }
  return partial;
}

Val PointEmitter::epilogue(Val reduced, const Point& point) {
  return emit_as(e_, statement_.formula, statement_.result().type.element, leaves(point, reduced));
}

} // namespace spardial::compiler
