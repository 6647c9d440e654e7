#include "compiler/emit/level_walker.hpp"

namespace spardial::compiler {

using detail::contains;

std::optional<ProductShape> product_shape(const Statement& statement) {
  const auto loads = sparse_loads(statement.formula);
  if (!is_schedulable_reduction(statement) || statement.output != detail::Output::dense ||
      loads.size() != 1) {
    return {};
  }
  const Access& sparse = statement.tensors[loads[0]->id];
  const detail::Loops& kept = statement.result().loops;
  const auto in_sparse = [&](int loop) { return contains(sparse.loops, loop); };
  const int widths = statement.loop_count() - sparse.type.rank;
  if (sparse.type.rank < 2 || sparse.layout.windowed || widths > 1 ||
      std::ssize(kept) != 1 + widths || std::ranges::count_if(kept, in_sparse) != 1) {
    return {};
  }
  ProductShape shape{loads[0]->id};
  while (!contains(kept, sparse.loop_of_level(shape.kept_level))) {
    ++shape.kept_level;
  }
  if (widths == 1) {
    shape.width_loop = *std::ranges::find_if_not(kept, in_sparse);
  }
  return shape;
}

Point LevelWalker::root() const {
  return {Vals(f_.statement().loop_count(), e_.index(0)), e_.index(0)};
}

Range LevelWalker::children(int level, Val parent) const {
  if (access_.type.has_offsets(level)) {
    const Val offsets = f_.offsets(tensor_, level);
    return {e_.to_index(e_.load(offsets, parent)), e_.to_index(e_.load(offsets, parent + 1))};
  }
  if (access_.type.level(level).kind == LevelKind::dense) {
    const Val extent = f_.extent(access_.loop_of_level(level));
    return {parent * extent, (parent + 1) * extent};
  }
  return level == 0 ? Range{e_.index(0), f_.size(tensor_)} : Range{parent, parent + 1};
}

Val LevelWalker::coordinate(int level, Val position) const {
  return e_.to_index(e_.load(f_.indices(tensor_, level), position));
}

Val LevelWalker::lower_bound(int level, Range range, Val wanted) const {
  const auto is_before = [&](Val position) { return coordinate(level, position) < wanted; };
  const auto only = [](Val position) { return [position] { return Vals{position}; }; };
  const auto search = [&] {
    return Vals{bisect(range.first, range.second - range.first, is_before) + 1};
  };
  // In a banded matrix, most ranges lie wholly on one side.
  const auto past_first = [&] {
    return e_.branch(is_before(range.second + -1), only(range.second), search);
  };
  const auto not_empty = [&] {
    return e_.branch(is_before(range.first), past_first, only(range.first));
  };
  return e_.branch(range.first < range.second, not_empty, only(range.first))[0];
}

Vals LevelWalker::fold(int level, Range range, int last, const Point& parent, const Vals& initial,
                       const Body& body) const {
  const LevelKind kind = access_.type.level(level).kind;
  const auto visit = [&](Val position, const Vals& carried) {
    const int loop = access_.loop_of_level(level);
    Point point = parent;
    point.entry = position;
    point.coordinates[loop] = kind == LevelKind::dense ? position - (parent.entry * f_.extent(loop))
                                                       : coordinate(level, position);
    return descend(level, last, point, carried, body);
  };
  return kind == LevelKind::singleton ? visit(range.first, initial)
                                      : e_.fold(range.first, range.second, 1, initial, visit);
}

Vals LevelWalker::descend(int level, int last, const Point& point, const Vals& initial,
                          const Body& body) const {
  return level == last
             ? body(point, initial)
             : fold(level + 1, children(level + 1, point.entry), last, point, initial, body);
}

Vals LevelWalker::fold_entries(int level, const Point& point, const Vals& initial,
                               const Body& body) const {
  return descend(level, access_.type.level_count - 1, point, initial, body);
}

} // namespace spardial::compiler
