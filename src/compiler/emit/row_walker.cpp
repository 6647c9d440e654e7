#include "compiler/emit/row_walker.hpp"

#include "compiler/emit/matrix_walker.hpp"

namespace spardial::compiler {

bool RowWalker::applies(const Statement& statement) {
  const auto loads = sparse_loads(statement.formula);
  return PointEmitter::applies(statement) && statement.splittable && loads.size() == 1 &&
         statement.tensors[loads[0]->id].type.is_segmented() &&
         detail::contains(loads[0]->loops, 0);
}

RowWalker::RowWalker(KernelFunction& function)
    : RowWalker(function, searchable_band(function.statement())) {}

RowWalker::RowWalker(KernelFunction& function, std::optional<detail::Band> band)
    : PointEmitter(function, band ? band->reduction : *function.statement().reduction()),
      rows_(function, sparse_loads(function.statement().formula)[0]->id), band_(std::move(band)) {}

// The instruction takes the stored indices as they are, and as signed. It loads no complex numbers.
bool RowWalker::can_gather() const {
  return find_node(reduction(), Kind::index) == nullptr && !rows_.access().layout.windowed &&
         rows_.access().type.index != ElementType::u32 &&
         !has_complex_numbers(function().statement()) &&
         terms_are_contiguous(function().statement(), column_loop());
}

bool RowWalker::ignores_columns(const Statement& statement, const Formula& formula) {
  return !depends_on(formula,
                     statement.tensors[sparse_loads(statement.formula)[0]->id].loop_of_level(1));
}

void RowWalker::for_each_row(const std::function<void(const Point&, Val, Val)>& body) {
  for_each_row(function().emitter().index(0), function().extent(0), body);
}

Range RowWalker::in_band(const Point& row, Range own) {
  return band_ ? MatrixWalker(*this, rows_.tensor()).in_band(*band_, row.coordinates[0], own) : own;
}

void RowWalker::for_each_row(Val first, Val last,
                             const std::function<void(const Point&, Val, Val)>& body) {
  for_each_whole_row(first, last, [&](const Point& row, Val begin, Val end) {
    const Range own = in_band(row, {begin, end});
    body(row, own.first, own.second);
  });
}

void RowWalker::for_each_whole_row(Val first, Val last,
                                   const std::function<void(const Point&, Val, Val)>& body) {
  Emitter& e = function().emitter();
  const Val zero = e.index(0);
  e.fold(first, last, 1, {rows_.start(first)}, [&](Val row, const Vals& start) {
    Point point{Vals(function().statement().loop_count(), zero)};
    point.coordinates[0] = row;
    const Val next = rows_.start(row + 1);
    body(point, start[0], rows_.end(row, start[0], next));
    return Vals{next};
  });
}

Val RowWalker::result_shift(const Point& row, Val begin) const {
  return Segments(function(), 0).start(row.coordinates[0]) - begin;
}

Point RowWalker::at_entries(Point row, Val entry, int lanes) {
  Vals columns(lanes);
  for (int lane = 0; lane < lanes; ++lane) {
    columns[lane] = rows_.column(entry + lane);
  }
  row.entry = entry;
  row.coordinates[column_loop()] = columns[0];
  if (lanes > 1) {
    row = {std::move(row.coordinates), entry, column_loop(), lanes, {}, std::move(columns)};
  }
  return row;
}

Point RowWalker::at_gathered_entries(Point row, Val entry, int lanes, Val mask) {
  Emitter& e = function().emitter();
  return {std::move(row.coordinates),
          entry,
          column_loop(),
          lanes,
          mask,
          {rows_.checked(e.load(function().indices(rows_.tensor(), 1), entry, lanes, mask))}};
}

} // namespace spardial::compiler
