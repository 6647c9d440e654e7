#include "kernels/add/merged_entries.hpp"

#include "kernels/add/sum_phase.hpp"
#include "support/element_types.hpp"

#include <algorithm>

namespace spardial::compiler {
namespace {

using enum ElementType;

// The loops carry the next entry of each operand.
class EntryWriter : SumPhase {
public:
  EntryWriter(KernelFunction& function, MergedArrays arrays)
      : SumPhase(function), has_columns_(arrays != MergedArrays::values),
        has_values_(arrays != MergedArrays::columns),
        start_(is_given() ? Segments(f, 0).start(e.index(0))
                          : e.load(f.workspace(), e.index(detail::range_workspace::entries))) {}

  void emit() {
    const Val zero = e.index(0);
    const Val rows = f.extent(0);
    const auto starts = [&](Val row) {
      return Vals{operands[0].start(row), operands[1].start(row)};
    };
    const auto count_before = [&](Val row) { return Segments(f, 0).start(row) - start_; };
    if (has_gaps()) {
      e.fold(zero, rows, 1, {zero}, [&](Val row, const Vals& done) {
        const Val end = count_before(row + 1);
        write_entries(done[0], end, starts(row));
        return Vals{end};
      });
      return;
    }
    const Val count = count_before(rows);
    if (!suits_vectors()) {
      write_entries(zero, count, starts(zero));
      return;
    }
    const Vals ends = starts(rows);
    const Val stop = e.select(has_narrow_columns(), ends[0] + (1 - per_word), zero);
    e.fold(zero, count, per_word, starts(zero), [&](Val done, const Vals& next) {
      return e.branch((next[0] < stop) & (next[1] < ends[1] + (1 - per_word)),
                      [&] { return write_word(done, next); },
                      [&] { return write_entries(done, minimum(done + per_word, count), next); });
    });
  }

private:
  [[nodiscard]] bool suits_vectors() const {
    return !(has_values_ && has_complex_numbers(statement)) &&
           !statement.result().type.is_blocked() && can_permute(e.target());
  }

  void put_columns(Val columns, Val done) {
    if (!is_given()) {
      e.store(columns, f.indices(0, 1), start_ + done);
      return;
    }
    const Val given = e.load(f.indices(0, 1), start_ + done, columns.lanes());
    require(columns.lanes() == 1 ? given == columns : nonzero_lanes(given ^ columns) == e.index(0));
  }

  Vals write_entries(Val first, Val last, const Vals& starts) {
    return e.fold(first, last, 1, starts, [&](Val done, const Vals& next) {
      const Val bits = load_word(done) >> (done & (per_word - 1));
      const auto lacks = [&](std::int64_t bit) { return (bits & bit) == e.index(0); };
      const auto write = [&](Val left, Val right) {
        const Val column = left ? operands[0].column(left) : operands[1].column(right);
        if (has_columns_) {
          put_columns(e.from_index(column, statement.result().type.index), done);
        }
        if (has_values_) {
          write_values(start_ + done, left, right);
        }
        return Vals{next[0] + (left ? 1 : 0), next[1] + (right ? 1 : 0)};
      };
      const auto from_left = [&] {
        return e.branch(
            lacks(not_in_right), [&] { return write(next[0], next[1]); },
            [&] { return write(next[0], {}); });
      };
      return e.branch(lacks(in_left), [&] { return write({}, next[1]); }, from_left);
    });
  }

  // Both operands have a word's entries left, so the result has too.
  Vals write_word(Val done, const Vals& next) {
    const Vals present = present_in(load_word(done));
    const auto write = [&](const Vals& bits) {
      if (has_columns_) {
        write_lanes(done, next, bits, block, &EntryWriter::write_columns);
      }
      const bool is_wide = std::ranges::any_of(operands, [](const Segments& operand) {
        return size_of(operand.access().type.element) > 4;
      });
      if (has_values_) {
        write_lanes(done, next, bits, is_wide ? block / 2 : block, &EntryWriter::write_sums);
      }
      return Vals{};
    };
    e.branch((present[0] & present[1]) == e.index(all_of_word), [&] { return write({}); },
             [&] { return write(present); });
    return {next[0] + e.count_bits(present[0]), next[1] + e.count_bits(present[1])};
  }

  // `spreads` are each operand's spreading(), or none where both have every entry.
  using Write = void (EntryWriter::*)(Val done, const Vals& next, const Vals& spreads, int count);

  void write_lanes(Val done, Vals next, const Vals& present, int count, Write write) {
    for (int lane = 0; lane < per_word; lane += count) {
      Vals spreads;
      Vals after{next[0] + count, next[1] + count};
      for (std::size_t side = 0; side < present.size(); ++side) {
        const Val bits = (present[side] >> lane) & ((1 << count) - 1);
        spreads.push_back(spreading(bits, count));
        after[side] = next[side] + e.count_bits(bits);
      }
      (this->*write)(done + lane, next, spreads, count);
      next = after;
    }
  }

  static Val is_named(Val spread, int count) {
    const Val signs = spread.emitter().reinterpret(spread, count == block ? i32 : i64);
    return signs < number_like(signs, 0);
  }

  void write_columns(Val done, const Vals& next, const Vals& spreads, int count) {
    Val columns = load_columns(operands[0], next[0]);
    if (!spreads.empty()) {
      columns = e.select(is_named(spreads[0], count), permute_words(columns, spreads[0]),
                         permute_words(load_columns(operands[1], next[1]), spreads[1]));
    }
    put_columns(e.convert(columns, u32, statement.result().type.index), done);
  }

  void write_sums(Val done, const Vals& next, const Vals& spreads, int count) {
    const auto load = [&](int side) {
      const Val stored = e.load(f.values(operands[side].tensor()), next[side], count);
      return spreads.empty() ? stored : permute_words(stored, spreads[side]);
    };
    const Val left = load(0);
    const Val right = load(1);
    e.store(spreads.empty()
                ? value_of(left, right)
                : value_of(left, right, is_named(spreads[0], count), is_named(spreads[1], count)),
            f.values(0), start_ + done);
  }

  bool has_columns_;
  bool has_values_;
  /// The place of the range's first entry in the result.
  Val start_;
};

} // namespace

void emit_merged_entries(KernelFunction& function, MergedArrays arrays) {
  EntryWriter(function, arrays).emit();
}

} // namespace spardial::compiler
