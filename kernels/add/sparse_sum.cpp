// The sum or difference of two sparse matrices, merged once and without a branch for each entry.
//
// Matches  C(i,j) = f(g(A(i,j)) ± h(B(i,j))), all three compressed by rows or in the same blocks,
//          where f, g and h read nothing else but numbers.
// Emits    a symbolic phase that merges only the indices (pattern_merge.hpp), and leaves two bits
//          for each entry of C in the workspace: which operands have it. For each group of rows:
//            equal patterns, found by comparing vectors, need no merge
//            otherwise 8 columns of A are ranked among 8 of B at a time, by comparing all pairs
//          and a numeric phase that knows no rows: for every 16 entries of C, it spreads the next
//          indices and values of each operand over the lanes that its bits name, and combines them.
//          Near the end of an array, or of a row with a gap after it, both go entry by entry.
//          Blocks are merged as entries are, and each is written as vectors.
// Why      A merge of unrelated patterns mispredicts every other entry, and the general path merges
//          twice. The bits cost a fraction of an index, and the result still has its exact size.
#include "compiler/emit/schedule.hpp"
#include "ir/range_workspace.hpp"
#include "kernels/add/pattern_merge.hpp"
#include "kernels/add/sum_phase.hpp"
#include "support/element_types.hpp"

#include <algorithm>

namespace spardial::kernels {
namespace {

using namespace compiler;
namespace workspace = detail::range_workspace;
using enum ElementType;

bool matches_sparse_sum(const Statement& statement) {
  return statement.output == detail::Output::segments && is_merge(statement) &&
         merge_in(statement.formula).is(Kind::unite);
}

// The numeric phase, whose loops carry the next entry of each operand.
class EntryWriter : SumPhase {
public:
  explicit EntryWriter(KernelFunction& function)
      : SumPhase(function), start_(e.load(f.workspace(), e.index(workspace::entries))) {}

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
    return !has_complex_numbers(statement) &&
           !statement.result().type.is_blocked() && can_permute(e.target());
  }

  Vals write_entries(Val first, Val last, const Vals& starts) {
    return e.fold(first, last, 1, starts, [&](Val done, const Vals& next) {
      const Val bits = load_word(done) >> (done & (per_word - 1));
      const auto lacks = [&](std::int64_t bit) { return (bits & bit) == e.index(0); };
      const auto write = [&](Val left, Val right) {
        const Val column = left ? operands[0].column(left) : operands[1].column(right);
        e.store(e.from_index(column, statement.result().type.index), f.indices(0, 1),
                start_ + done);
        write_values(start_ + done, left, right);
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
      write_lanes(done, next, bits, block, &EntryWriter::write_columns);
      const bool is_wide = std::ranges::any_of(operands, [](const Segments& operand) {
        return size_of(operand.access().type.element) > 4;
      });
      write_lanes(done, next, bits, is_wide ? block / 2 : block, &EntryWriter::write_sums);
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
    e.store(e.convert(columns, u32, statement.result().type.index), f.indices(0, 1), start_ + done);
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

  /// The place of the range's first entry in the result.
  Val start_;
};

void emit_sparse_sum(KernelFunction& function, Phase phase) {
  phase == Phase::symbolic ? emit_pattern_merge(function) : EntryWriter(function).emit();
}

} // namespace

extern const Schedule sparse_sum{"sparse_sum", matches_sparse_sum, emit_sparse_sum};

} // namespace spardial::kernels
