#include "kernels/device/stored_rows.hpp"

#include "compiler/emit/lanes.hpp"

namespace spardial::compiler {
namespace {

// Rows of blocks, each of which is stored whole.
bool has_block_rows(const detail::TensorType& type) {
  const auto is = [&](int level, LevelKind kind, LevelPart part) {
    return type.level(level).kind == kind && type.level(level).part == part;
  };
  return type.level_count == 4 && is(0, LevelKind::dense, LevelPart::blocks) &&
         is(1, LevelKind::compressed, LevelPart::blocks) &&
         is(2, LevelKind::dense, LevelPart::within) && is(3, LevelKind::dense, LevelPart::within);
}

bool lists_its_rows(const detail::TensorType& type) {
  return type.level_count == 2 && (type.is_list() || (type.level(0).kind == LevelKind::compressed &&
                                                      type.level(1).kind == LevelKind::compressed));
}

} // namespace

std::optional<RowShape> row_shape(const Statement& statement, const Formula& formula) {
  const auto loads = sparse_loads(formula);
  if (loads.size() != 1) {
    return {};
  }
  const Access& matrix = statement.tensors[loads[0]->id];
  const bool has_rows = matrix.type.is_segmented() || has_block_rows(matrix.type) ||
                        (lists_its_rows(matrix.type) && !matrix.layout.unordered);
  if (matrix.type.rank != 2 || !has_rows) {
    return {};
  }
  return RowShape{loads[0]->id, matrix.loop_of_level(0), matrix.loop_of_level(1)};
}

Val StoredRow::stored(Val array, Val position) const {
  return f_.emitter().to_index(f_.emitter().load(array, position));
}

// The first of the outermost level's entries that is in this row or a later one.
Val StoredRow::first_from(Val row, Val count) const {
  Emitter& e = f_.emitter();
  const auto is_open = [](const Vals& range) { return range[0] < range[1]; };
  return repeat_while({e.index(0), count}, is_open, [&](const Vals& range) {
    const Val middle = (range[0] + range[1]) / 2;
    const Val is_before = stored(f_.indices(shape_.tensor, 0), middle) < row;
    return Vals{e.select(is_before, middle + 1, range[0]), e.select(is_before, range[1], middle)};
  })[0];
}

StoredRow::StoredRow(KernelFunction& function, RowShape shape, Point point)
    : f_(function), shape_(shape), type_(function.statement().tensors[shape.tensor].type),
      point_(std::move(point)) {
  const int tensor = shape.tensor;
  begin_ = point_.coordinates[shape.row_loop] / type_.level(0).block;
  end_ = begin_ + 1;
  if (lists_its_rows(type_)) {
    const Val count =
        type_.is_list() ? f_.size(tensor) : stored(f_.offsets(tensor, 0), f_.emitter().index(1));
    begin_ = first_from(begin_, count);
    end_ = first_from(end_, count);
  }
  if (!type_.is_list()) {
    begin_ = stored(f_.offsets(tensor, 1), begin_) * type_.level(1).block;
    end_ = stored(f_.offsets(tensor, 1), end_) * type_.level(1).block;
  }
}

Point StoredRow::at(Val position) const {
  const int height = type_.level(0).block;
  const int width = type_.level(1).block;
  const Val block = position / width;
  const Val row = point_.coordinates[shape_.row_loop] % height;
  const Val column = position % width;
  const bool is_by_rows = type_.level(2).dimension == type_.level(0).dimension;
  Point point = point_;
  point.entry = (block * (std::int64_t{height} * width)) +
                (is_by_rows ? (row * width) + column : (column * height) + row);
  point.coordinates[shape_.column_loop] =
      (stored(f_.indices(shape_.tensor, 1), block) * width) + column;
  return point;
}

Val accumulate_over(PointEmitter& points, const detail::Loops& loops, const Point& point,
                    Val partial) {
  if (loops.empty()) {
    return points.accumulate(partial, point);
  }
  KernelFunction& f = points.function();
  const auto step = [&](Val at, const Vals& carried) {
    Point inner = point;
    inner.coordinates[loops.front()] = at;
    return Vals{accumulate_over(points, {loops.begin() + 1, loops.end()}, inner, carried[0])};
  };
  return f.emitter().fold(f.emitter().index(0), f.extent(loops.front()), 1, {partial}, step)[0];
}

bool is_pointwise(const Statement& statement) {
  return is_schedulable(statement, false) &&
         find_node(statement.formula, Kind::filter) == nullptr &&
         sparse_loads(statement.formula).size() <= 1;
}

} // namespace spardial::compiler
