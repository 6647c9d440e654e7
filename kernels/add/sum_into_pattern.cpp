// The sum or difference of two sparse matrices, into a pattern that is given.
//
// Matches  what sparse_sum does, without blocks or gaps, where the result has its pattern already.
// Emits    a symbolic phase that only finds how the pattern fits, and a numeric phase for each fit:
//          - that of both operands, found by comparing vectors: one loop over vectors of values
//          - their union: the merge of sparse_sum, which compares where that writes a pattern
//          - any other: each entry is sought in its row
// Why      Nothing is written before it is known that all fits, so the values need no copy. In a
//          simulation the patterns are mostly the same.
#include "compiler/emit/schedule.hpp"
#include "kernels/add/merged_entries.hpp"
#include "kernels/add/pattern_merge.hpp"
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
    const auto merge_and_compare = [&] {
      set_fit(Fit::their_union);
      emit_pattern_merge(f);
      e.when(has_fit(Fit::their_union), [&] { emit_merged_entries(f, MergedArrays::columns); });
      e.when(has_fit(Fit::other), [&] { seek_entries(); });
    };
    either(are_all_alike(), [&] { set_fit(Fit::same_as_both); }, merge_and_compare);
  }

  void write() {
    const auto unless_alike = [&] {
      either(
          has_fit(Fit::their_union), [&] { emit_merged_entries(f, MergedArrays::values); },
          [&] { write_entries(); });
    };
    either(has_fit(Fit::same_as_both), [&] { write_alike(); }, unless_alike);
  }

private:
  // In groups, so that the result's indices are still in the cache for the second operand.
  Val are_all_alike() {
    const Val rows = f.extent(0);
    const auto is_alike_from = [&](const Vals& first) {
      return and_then(first[0] < rows, [&] {
        const Val end = minimum(first[0] + rows_compared_together, rows);
        return and_then(have_same_rows(operands[0], pattern_, first[0], end),
                        [&] { return have_same_rows(operands[1], pattern_, first[0], end); });
      });
    };
    return rows <= repeat_while({e.index(0)}, is_alike_from, [](const Vals& first) {
             return Vals{first[0] + rows_compared_together};
           })[0];
  }

  void seek_entries() {
    e.loop(e.index(0), f.extent(0), 1, [&](Val row) {
      const Range places = pattern_.bounds(row);
      for (const Segments& operand : operands) {
        const Range own = operand.bounds(row);
        e.fold(own.first, own.second, 1, {places.first}, [&](Val entry, const Vals& from) {
          const Val column = operand.column(entry);
          const Val place = advance_while(from[0], [&](Val at) {
            return and_then(at < places.second, [&] { return pattern_.column(at) < column; });
          });
          const Val is_found =
              and_then(place < places.second, [&] { return pattern_.column(place) == column; });
          either(is_found, [] {}, [&] { report(row, column); });
          return Vals{place};
        });
      }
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

  void write_alike() {
    const Val zero = e.index(0);
    const Range places{pattern_.start(zero), pattern_.start(f.extent(0))};
    const Vals shifts{operands[0].start(zero) - places.first,
                      operands[1].start(zero) - places.first};
    for_each_vector(places, places.second, 2 * lanes, [&](Val place, int count) {
      write_values(place, place + shifts[0], place + shifts[1], count);
    });
  }

  void write_entries() {
    const Val zero = e.constant(0, statement.result().type.element);
    e.loop(e.index(0), f.extent(0), 1, [&](Val row) {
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
