// The sum or difference of two sparse matrices, into a pattern that is given.
//
// Matches  what sparse_sum does, without blocks or gaps, where the result has its pattern already.
// Emits    a symbolic phase that only checks. For each group of rows it compares each operand's
//          pattern with the result's by vectors, and where they differ, seeks each entry.
//          A numeric phase, for each group:
//            all three alike: one loop over vectors of values
//            one operand like the result: that loop for it alone, and then the other's entries
//            otherwise: entry by entry
// Why      Nothing is written before it is known that all fits, so the values need no copy. In a
//          simulation the patterns are mostly the same.
#include "compiler/emit/schedule.hpp"
#include "kernels/add/sum_phase.hpp"

#include <algorithm>

namespace spardial::kernels {
namespace {

using namespace compiler;
namespace workspace = detail::range_workspace;

constexpr int rows_compared_together = 128;

bool matches_sum_into_pattern(const Statement& statement) {
  const auto has_gaps = [](const Access& tensor) { return tensor.layout.windowed; };
  return statement.output == detail::Output::given_pattern && is_merge(statement) &&
         merge_in(statement.formula).is(Kind::unite) &&
         std::ranges::none_of(statement.tensors, has_gaps);
}

class SumIntoPattern : SumPhase {
public:
  explicit SumIntoPattern(KernelFunction& function) : SumPhase(function), pattern_(function, 0) {}

  void check() {
    for_each_group([&](Range rows, Val note) {
      Val alike = e.index(0);
      for (const int side : {0, 1}) {
        const auto seek = [&] {
          for_each_entry(side, rows, [&](Val row, Val entry, Val place) {
            const Val column = operands[side].column(entry);
            const Val is_found = and_then(place < pattern_.start(row + 1),
                                          [&] { return pattern_.column(place) == column; });
            either(is_found, [] {}, [&] { report(row, column); });
          });
          return Vals{alike};
        };
        alike = e.branch(
            have_same_rows(operands[side], pattern_, rows.first, rows.second),
            [&] { return Vals{alike + (1 << side)}; }, seek)[0];
      }
      e.store(alike, f.workspace(), note);
    });
  }

  void write() {
    for_each_group([&](Range rows, Val note) {
      const Val alike = e.load(f.workspace(), note);
      const auto is = [&](int sides) { return alike == e.index(sides); };
      const auto unless_right = [&] {
        either(is(2), [&] { write_beside(1, rows); }, [&] { write_entries(rows); });
      };
      either(
          is(3), [&] { write_alike(rows, true, true); },
          [&] { either(is(1), [&] { write_beside(0, rows); }, unless_right); });
    });
  }

private:
  void for_each_group(const std::function<void(Range rows, Val note)>& body) {
    e.loop(e.index(0), f.extent(0), rows_compared_together, [&](Val first) {
      body({first, minimum(first + rows_compared_together, f.extent(0))},
           (first / rows_compared_together) + (workspace::lacking_column + 1));
    });
  }

  // Visits an operand's entries, each with the first place in its row that is not before it.
  void for_each_entry(int side, Range rows, const std::function<void(Val, Val, Val)>& body) {
    e.loop(rows.first, rows.second, 1, [&](Val row) {
      const Range own = operands[side].bounds(row);
      const Range places = pattern_.bounds(row);
      e.fold(own.first, own.second, 1, {places.first}, [&](Val entry, const Vals& from) {
        const Val column = operands[side].column(entry);
        const Val place = advance_while(from[0], [&](Val at) {
          return and_then(at < places.second, [&] { return pattern_.column(at) < column; });
        });
        body(row, entry, place);
        return Vals{place};
      });
    });
  }

  // The first entry that is lacking is the one reported.
  void report(Val row, Val column) {
    const Val row_word = e.index(workspace::entries);
    const Val column_word = e.index(workspace::lacking_column);
    const Val known = e.load(f.workspace(), row_word);
    const Val is_earlier = or_else((known == e.index(0)) | (row + 1 < known), [&] {
      return (row + 1 == known) & (column < e.load(f.workspace(), column_word));
    });
    e.when(is_earlier, [&] {
      e.store(row + 1, f.workspace(), row_word);
      e.store(column, f.workspace(), column_word);
    });
  }

  [[nodiscard]] Val shift_of(int side, Range rows) const {
    return operands[side].start(rows.first) - pattern_.start(rows.first);
  }

  void write_alike(Range rows, bool has_left, bool has_right) {
    const Range places{pattern_.start(rows.first), pattern_.start(rows.second)};
    const Vals shifts{shift_of(0, rows), shift_of(1, rows)};
    for_each_vector(places, places.second, 2 * lanes, [&](Val place, int count) {
      write_values(place, has_left ? place + shifts[0] : Val(),
                   has_right ? place + shifts[1] : Val(), count);
    });
  }

  void write_beside(int whole, Range rows) {
    write_alike(rows, whole == 0, whole == 1);
    const Val shift = shift_of(whole, rows);
    for_each_entry(1 - whole, rows, [&](Val /*row*/, Val entry, Val place) {
      whole == 0 ? write_values(place, place + shift, entry)
                 : write_values(place, entry, place + shift);
    });
  }

  void write_entries(Range rows) {
    const Val zero = e.constant(0, statement.result().type.element);
    e.loop(rows.first, rows.second, 1, [&](Val row) {
      const std::array own{operands[0].bounds(row), operands[1].bounds(row)};
      const Range places = pattern_.bounds(row);
      const auto write_place = [&](Val place, const Vals& next) {
        const auto has = [&](int side) {
          return and_then(next[side] < own[side].second, [&] {
            return operands[side].column(next[side]) == pattern_.column(place);
          });
        };
        const auto take = [&](Val left, Val right) {
          left || right ? write_values(place, left, right) : e.store(zero, f.values(0), place);
          return Vals{next[0] + (left ? 1 : 0), next[1] + (right ? 1 : 0)};
        };
        const auto after = [&](Val left) {
          return e.branch(
              has(1), [&] { return take(left, next[1]); }, [&] { return take(left, {}); });
        };
        return e.branch(has(0), [&] { return after(next[0]); }, [&] { return after({}); });
      };
      e.fold(places.first, places.second, 1, {own[0].first, own[1].first}, write_place);
    });
  }

  Segments pattern_;
};

void emit_sum_into_pattern(KernelFunction& function, Phase phase) {
  SumIntoPattern sum(function);
  phase == Phase::symbolic ? sum.check() : sum.write();
}

} // namespace

extern const Schedule sum_into_pattern{.name = "sum_into_pattern",
                                       .matches = matches_sum_into_pattern,
                                       .emit = emit_sum_into_pattern,
                                       .checks_pattern = true};

} // namespace spardial::kernels
