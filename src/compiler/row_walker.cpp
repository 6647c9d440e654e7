#include "compiler/row_walker.hpp"

#include <algorithm>
#include <numeric>

namespace spardial::compiler {
namespace {

using detail::contains;

bool is_contiguous(const Access& tensor, int loop) {
  return tensor.type.is_sparse() || !contains(tensor.loops, loop) || tensor.has_unit_stride(loop);
}

} // namespace

bool RowWalker::applies(const Program& program) {
  const auto loads = sparse_loads(program.formula);
  bool is_simple = !is_complex(program.result().type.element);
  for_each_node(program.formula, [&](const Formula& node) {
    is_simple = is_simple && !is_complex(node.type) && !node.is(Kind::index) &&
                !node.is(Kind::unite) && !node.is(Kind::without);
  });
  return is_simple && program.splittable && program.reduction() != nullptr && loads.size() == 1 &&
         program.tensors[loads[0]->id].type.is_segmented() && contains(loads[0]->loops, 0);
}

RowWalker::RowWalker(KernelFunction& function)
    : f_(function), e_(function.emitter()), program_(function.program()),
      reduction_(*program_.reduction()), sparse_(sparse_loads(program_.formula)[0]->id) {}

bool RowWalker::terms_are_contiguous(int loop) const {
  bool contiguous = true;
  for_each_node(reduction_, [&](const Formula& node) {
    contiguous = contiguous && (!node.is(Kind::load) || is_contiguous(program_.tensors[node.id], loop));
  });
  return contiguous;
}

bool RowWalker::all_are_contiguous(int loop) const {
  return std::ranges::all_of(program_.tensors,
                             [loop](const Access& tensor) { return is_contiguous(tensor, loop); });
}

void RowWalker::for_each_row(const std::function<void(const Point&, Val, Val)>& body) {
  const auto offset = [this](Val row) { return e_.to_index(e_.load(f_.offsets(sparse_, 1), row)); };
  const Val zero = e_.index(0);
  e_.fold(zero, f_.extent(0), 1, {offset(zero)}, [&](Val row, const Vals& start) {
    Point point{Vals(program_.loop_count(), zero)};
    point.coordinates[0] = row;
    const Val next = offset(row + 1);
    body(point, start[0],
         sparse().layout.windowed ? start[0] + e_.to_index(e_.load(f_.counts(sparse_), row)) : next);
    return Vals{next};
  });
}

Point RowWalker::at_entries(Point row, Val entry, int lanes) {
  Vals columns;
  for (int lane = 0; lane < lanes; ++lane) {
    const Val stored = e_.to_index(e_.load(f_.indices(sparse_, 1), entry + lane));
    columns.push_back(sparse().layout.windowed ? stored - f_.origin(sparse_) : stored);
  }
  row.entry = entry;
  row.coordinates[column_loop()] = columns[0];
  if (lanes > 1) {
    row = {std::move(row.coordinates), entry, column_loop(), lanes, {}, std::move(columns)};
  }
  return row;
}

Point RowWalker::at_gathered_entries(Point row, Val entry, int lanes, Val mask) {
  return {std::move(row.coordinates),
          entry,
          column_loop(),
          lanes,
          mask,
          {e_.load(f_.indices(sparse_, 1), entry, lanes, mask)}};
}

std::pair<Val, Val> RowWalker::address(int tensor, const Point& point) {
  const detail::Loops& loops = program_.tensors[tensor].loops;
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

Val RowWalker::load(int tensor, const Point& point) {
  const Access& access = program_.tensors[tensor];
  const int lanes = contains(access.loops, point.along) ? point.lanes : 1;
  if (access.type.rank == 0) {
    return f_.number(tensor);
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

void RowWalker::store_dense(Val value, const Point& point) {
  const auto [start, step] = address(0, point);
  value = e_.broadcast(value, point.lanes);
  if (point.lanes == 1 || program_.result().has_unit_stride(point.along)) {
    e_.store(value, f_.values(0), start, point.mask);
    return;
  }
  for (int lane = 0; lane < point.lanes; ++lane) {
    e_.store(e_.lane(value, lane), f_.values(0), start + (step * lane));
  }
}

Leaves RowWalker::leaves(const Point& point, Val reduced) {
  return [this, &point, reduced](const Formula& node) {
    return node.is(Kind::load) ? load(node.id, point) : (node.is(Kind::reduce) ? reduced : Val());
  };
}

Val RowWalker::identity(int lanes) {
  return e_.broadcast(emit_identity(e_, reduction_, leaves({})), lanes);
}

Val RowWalker::accumulate(Val partial, const Point& point) {
  return e_.broadcast(emit_accumulate(e_, reduction_, partial, leaves(point)), partial.lanes());
}

Val RowWalker::combine(Val a, Val b) {
  return e_.broadcast(emit_combine(e_, reduction_, a, b, leaves({})), a.lanes());
}

Val RowWalker::narrow(Val partial, int lanes) {
  while (partial.lanes() > lanes) {
    std::vector<std::int64_t> positions(partial.lanes());
    std::iota(positions.begin(), positions.end(), 0);
    const std::size_t half = positions.size() / 2;
    const Val low = e_.shuffle(partial, partial, std::span(positions).first(half));
    partial = combine(low, e_.shuffle(partial, partial, std::span(positions).last(half)));
  }
  return partial;
}

Val RowWalker::epilogue(Val reduced, const Point& point) {
  return emit_as(e_, program_.formula, program_.result().type.element, leaves(point, reduced));
}

} // namespace spardial::compiler
