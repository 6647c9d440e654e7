#include "compiler/row_pairs.hpp"

namespace spardial::compiler {
namespace {

// The sparse operand whose two levels are these loops, or 0.
int find_operand(const Program& program, int outer, int inner) {
  for (int id = 1; id < std::ssize(program.tensors); ++id) {
    const Access& tensor = program.tensors[id];
    if (tensor.type.is_segmented() && tensor.loop_of_level(0) == outer &&
        tensor.loop_of_level(1) == inner) {
      return id;
    }
  }
  return 0;
}

bool is_masked(const Program& program) {
  const Formula& term = program.reduction()->operands[0];
  return term.is(Kind::apply) && term.operands.size() == 3 && term.operands[0].is(Kind::load) &&
         term.operands[0].id == find_operand(program, 0, 2) &&
         term.operands[2].is(Kind::placeholder) && term.operands[2].id == 1 &&
         term.operands[1].type == term.type;
}

Formula without_mask(const Program& program) {
  Formula reduction = *program.reduction();
  if (is_masked(program)) {
    reduction.operands[0] = program.reduction()->operands[0].operands[1];
  }
  return reduction;
}

} // namespace

bool RowPairs::applies(const Program& program, bool masked) {
  return PointEmitter::applies(program, false) && program.splittable && program.loop_count() == 3 &&
         detail::contains(program.reduction()->loops, 1) && is_masked(program) == masked &&
         sparse_loads(program.formula).size() == (masked ? 3 : 2) &&
         find_operand(program, 0, 1) > 0 && find_operand(program, 1, 2) > 0;
}

RowPairs::RowPairs(KernelFunction& function, Pass pass)
    : PointEmitter(function, without_mask(function.program())),
      left_(function, find_operand(function.program(), 0, 1)),
      right_(function, find_operand(function.program(), 1, 2)), reads_values_(pass == Pass::write),
      left_end_(left_.start(function.extent(0))) {}

int RowPairs::mask() const { return find_operand(function().program(), 0, 2); }

void RowPairs::for_each_row(const std::function<void(const Point&)>& body) {
  Emitter& e = function().emitter();
  e.loop(e.index(0), function().extent(0), 1, [&](Val row) { body({{row, {}, {}}}); });
}

// Beyond the cache, each row of B costs two misses in sequence: its offset, then its entries. A's
// later entries, in this row or the next, say which will be wanted.
void RowPairs::prefetch_right(Val entry) {
  constexpr int distance = 12;
  if (left_.access().layout.windowed) {
    return; // Its gaps hold no indices.
  }
  Emitter& e = function().emitter();
  e.when(entry + (2 * std::int64_t{distance}) < left_end_, [&] {
    e.prefetch(function().offsets(right_.tensor(), 1),
               left_.column(entry + (2 * std::int64_t{distance})));
    const auto [first, last] = right_.bounds(left_.column(entry + distance));
    for (const Val at : {first, last}) {
      e.prefetch(function().indices(right_.tensor(), 1), at);
      if (reads_values_) {
        e.prefetch(function().values(right_.tensor()), at);
      }
    }
  });
}

Point RowPairs::at_left(Point row, Val entry) {
  row.coordinates[1] = left_.column(entry);
  row.known = {left_.tensor(), function().emitter().load(function().values(left_.tensor()), entry)};
  return row;
}

Point RowPairs::at_right(Point pair, Val entry) {
  pair.entry = entry;
  pair.coordinates[column_loop] = right_.column(entry);
  return pair;
}

Vals RowPairs::for_each_product(const Point& row, const Vals& initial, const Body& body) {
  Emitter& e = function().emitter();
  const auto [begin, end] = left_.bounds(row.coordinates[0]);
  return e.fold(begin, end, 1, initial, [&](Val outer, const Vals& so_far) {
    const Point pair = at_left(row, outer);
    const auto [first, last] = right_.bounds(pair.coordinates[1]);
    return e.fold(first, last, 1, so_far, [&](Val inner, const Vals& carried) {
      return body(at_right(pair, inner), carried);
    });
  });
}

Vals RowPairs::for_each_masked_product(const Point& row, Val begin, Val end, const Vals& initial,
                                       const Body& body) {
  // One search of a row takes about as long as walking this many of its entries.
  constexpr int search_cost = 32;
  Emitter& e = function().emitter();
  const Segments wanted(function(), mask());
  const std::pair<Val, Val> left = left_.bounds(row.coordinates[0]);
  return e.fold(left.first, left.second, 1, initial, [&](Val outer, const Vals& so_far) {
    prefetch_right(outer);
    const Point pair = at_left(row, outer);
    const std::pair<Val, Val> right = right_.bounds(pair.coordinates[1]);
    const auto search = [&] {
      return e.fold(begin, end, 1, so_far, [&](Val entry, const Vals& carried) {
        const Val column = wanted.column(entry);
        const Point found = at_right(pair, right_.nearest(right.first, right.second, column));
        return e.branch(
            found.coordinates[column_loop] == column, [&] { return body(found, carried); },
            [&] { return carried; });
      });
    };
    const auto walk = [&] {
      return e.fold(right.first, right.second, 1, so_far, [&](Val inner, const Vals& carried) {
        return body(at_right(pair, inner), carried);
      });
    };
    return e.branch((end - begin) * search_cost < right.second - right.first, search, walk);
  });
}

RowPairs::Reach RowPairs::reach(const Point& row) {
  Emitter& e = function().emitter();
  const auto [begin, end] = left_.bounds(row.coordinates[0]);
  const Vals none{e.index(0), function().extent(column_loop), e.index(0)};
  const Vals found = e.fold(begin, end, 1, none, [&](Val outer, const Vals& so_far) {
    prefetch_right(outer);
    const auto [first, last] = right_.bounds(left_.column(outer));
    const auto widen = [&, first = first, last = last] {
      const Val low = right_.column(first);
      const Val high = right_.column(last + -1) + 1;
      return Vals{so_far[0] + (last - first), e.select(low < so_far[1], low, so_far[1]),
                  e.select(so_far[2] < high, high, so_far[2])};
    };
    return e.branch(first < last, widen, [&] { return so_far; });
  });
  return {found[0], found[1], found[2]};
}

} // namespace spardial::compiler
