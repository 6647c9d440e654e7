#include "compiler/row_walker.hpp"

namespace spardial::compiler {

bool RowWalker::applies(const Program& program) {
  const auto loads = sparse_loads(program.formula);
  return PointEmitter::applies(program) && program.splittable && loads.size() == 1 &&
         program.tensors[loads[0]->id].type.is_segmented() && detail::contains(loads[0]->loops, 0);
}

RowWalker::RowWalker(KernelFunction& function)
    : PointEmitter(function), sparse_(sparse_loads(function.program().formula)[0]->id) {}

// The instruction takes the stored indices as they are, and as signed.
bool RowWalker::can_gather() const {
  return !sparse().layout.windowed && sparse().type.index != ElementType::u32 &&
         terms_are_contiguous(function().program(), column_loop());
}

void RowWalker::for_each_row(const std::function<void(const Point&, Val, Val)>& body) {
  Emitter& e = function().emitter();
  const auto offset = [&](Val row) {
    return e.to_index(e.load(function().offsets(sparse_, 1), row));
  };
  const Val zero = e.index(0);
  e.fold(zero, function().extent(0), 1, {offset(zero)}, [&](Val row, const Vals& start) {
    Point point{Vals(function().program().loop_count(), zero)};
    point.coordinates[0] = row;
    const Val next = offset(row + 1);
    body(point, start[0],
         sparse().layout.windowed ? start[0] + e.to_index(e.load(function().counts(sparse_), row))
                                  : next);
    return Vals{next};
  });
}

Point RowWalker::at_entries(Point row, Val entry, int lanes) {
  Emitter& e = function().emitter();
  Vals columns;
  for (int lane = 0; lane < lanes; ++lane) {
    const Val stored = e.to_index(e.load(function().indices(sparse_, 1), entry + lane));
    columns.push_back(sparse().layout.windowed ? stored - function().origin(sparse_) : stored);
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
          {e.load(function().indices(sparse_, 1), entry, lanes, mask)}};
}

} // namespace spardial::compiler
