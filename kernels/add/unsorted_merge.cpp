// A sum or an element-wise product of matrices whose rows are unsorted, and may have repeats.
//
// Matches  what sparse_sum and intersection do, without blocks or gaps, where an operand is
//          unordered. The result then is too, but has no repeats.
// Emits    for each row, in both phases: stamp the columns of A, and then those of B
//          and in the numeric phase: sum each operand's values in a dense row, then walk the
//          operands again, and write each stamped column once
// Why      Sorting both operands would take twice as long as all of this.
#include "compiler/emit/long_sums.hpp"
#include "compiler/emit/schedule.hpp"
#include "kernels/add/sum_phase.hpp"

#include <algorithm>

namespace spardial::kernels {
namespace {

using namespace compiler;
namespace workspace = detail::range_workspace;

bool matches_unsorted_merge(const Statement& statement) {
  const auto is_unordered = [](const Access& tensor) { return tensor.layout.unordered; };
  const auto has_gaps = [](const Access& tensor) { return tensor.layout.windowed; };
  return statement.output == detail::Output::segments && is_merge(statement) &&
         !statement.result().type.is_blocked() && !statement.formula.is(Kind::without) &&
         std::ranges::any_of(statement.tensors, is_unordered) &&
         std::ranges::none_of(statement.tensors, has_gaps);
}

class UnsortedMerge : SumPhase {
public:
  UnsortedMerge(KernelFunction& function, Phase phase)
      : SumPhase(function), has_values_(phase == Phase::numeric), unites_(merge.is(Kind::unite)),
        stamps_(f.row_scratch(ElementType::i64)),
        sums_{f.row_scratch(element_of(0)), f.row_scratch(element_of(1))} {}

  void emit() {
    const Val zero = e.index(0);
    e.when(zero < e.load(f.workspace(), e.index(workspace::has_new_scratch)), [&] {
      for_each_vector({zero, f.extent(1)}, f.extent(1), permuted_words, [&](Val first, int count) {
        e.store(e.broadcast(e.constant(0, ElementType::i64), count), stamps_, first);
      });
    });
    const Val entries = e.index(workspace::entries);
    const Val start = has_values_ ? e.load(f.workspace(), entries) : zero;
    const Val total = e.fold(zero, f.extent(0), 1, {start}, [&](Val row, const Vals& before) {
      return Vals{merge_row(row, before[0])};
    })[0];
    if (!has_values_) {
      e.store(total, f.workspace(), entries);
    }
  }

private:
  [[nodiscard]] ElementType element_of(int side) const {
    return operands[side].access().type.element;
  }

  /// What a stamp exceeds its row's base by: which operands have the column.
  enum Side : std::uint8_t { left = 1, right = 2, both = 3 };

  // A thread takes its rows in order, so the stamps of earlier ones are lower and need no clearing.
  Val sides_at(Val column, Val base) {
    return maximum(e.to_index(e.load(stamps_, column)) - base, e.index(0));
  }

  void stamp(Val column, Val number) {
    e.store(e.from_index(number, ElementType::i64), stamps_, column);
  }

  // Returns the count, with the columns that this operand adds to the result.
  Val stamp_row(int side, Range own, Val base, Val count) {
    const ElementType type = element_of(side);
    const Function sum = type == ElementType::boolean ? Function::logical_or : Function::add;
    return e.fold(own.first, own.second, 1, {count}, [&](Val entry, const Vals& so_far) {
      const Val column = operands[side].column(entry);
      const Val known = sides_at(column, base);
      const Val mark = e.index(side == 0 ? left : right);
      stamp(column, base + (side == 0 ? mark : known | mark));
      if (has_values_) {
        const Val value = e.load(f.values(operands[side].tensor()), entry);
        const auto added = [&] {
          return Vals{e.call(sum, type, {e.load(sums_[side], column), value})};
        };
        e.store(e.branch(rarely(mark <= known), added, [&] { return Vals{value}; })[0], sums_[side],
                column);
        return so_far;
      }
      const Val is_added = known == e.index(unites_ ? 0 : left);
      return unites_ || side == 1 ? Vals{so_far[0] + e.select(is_added, e.index(1), e.index(0))}
                                  : so_far;
    })[0];
  }

  Val write_row(int side, Range own, Val base, Val place) {
    return e.fold(own.first, own.second, 1, {place}, [&](Val entry, const Vals& next) {
      const Val column = operands[side].column(entry);
      const Val sides = sides_at(column, base);
      const auto write = [&] {
        const Val b = e.load(sums_[1], column);
        const Val a = side == 0 ? e.load(sums_[0], column) : Val();
        const Val has_both = sides == e.index(both);
        e.store(unites_ && side == 0 ? e.select(has_both, value_of(a, b), value_of(a, {}))
                                     : value_of(a, b),
                f.values(0), next[0]);
        e.store(e.from_index(column, statement.result().type.index), f.indices(0, 1), next[0]);
        stamp(column, base);
        return Vals{next[0] + 1};
      };
      return e.branch(unites_ ? e.index(0) < sides : sides == e.index(both), write,
                      [&] { return next; });
    })[0];
  }

  // Returns the place after the row.
  Val merge_row(Val row, Val place) {
    const std::array own{operands[0].bounds(row), operands[1].bounds(row)};
    const Val base = e.to_index(f.coordinate(0, row)) * (both + 1);
    const Val end = stamp_row(1, own[1], base, stamp_row(0, own[0], base, place));
    if (!has_values_) {
      e.store(e.from_index(end, statement.result().type.offset), f.offsets(0, 1), row + 1);
      return end;
    }
    const Val rest = write_row(0, own[0], base, place);
    const Val stop = Segments(f, 0).start(row + 1);
    if (unites_) {
      e.when(rest < stop, [&] { write_row(1, own[1], base, rest); });
    }
    return stop;
  }

  bool has_values_;
  bool unites_;
  /// By column, as the sums are.
  Val stamps_;
  std::array<Val, 2> sums_;
};

} // namespace

extern const Schedule unsorted_merge{
    .name = "unsorted_merge",
    .matches = matches_unsorted_merge,
    .emit = [](KernelFunction& function, Phase phase) { UnsortedMerge(function, phase).emit(); },
    .scatters = true};

} // namespace spardial::kernels
