// The sum or difference of two sparse matrices, merged once and without a branch for each entry.
//
// Matches  C(i,j) = f(g(A(i,j)) ± h(B(i,j))), all three compressed by rows, where f, g and h read
//          nothing else but numbers.
// Emits    a symbolic phase that merges only the indices (pattern_merge.hpp), and leaves two bits
//          for each entry of C in the workspace: which operands have it. For each group of rows:
//            equal patterns, found by comparing vectors, need no merge
//            otherwise 8 columns of A are ranked among 8 of B at a time, by comparing all pairs
//          and a numeric phase that knows no rows: for every 16 entries of C, it spreads the next
//          indices and values of each operand over the lanes that its bits name, and combines them.
//          Near the end of an array, or of a row with a gap after it, both go entry by entry.
// Why      A merge of unrelated patterns mispredicts every other entry, and the general path merges
//          twice. The bits cost a fraction of an index, and the result still has its exact size.
#include "compiler/emit/formula_emitter.hpp"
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
  const auto has_these_rows = [](const Access& tensor) {
    return tensor.type.rank == 0 || (tensor.type.is_segmented() && tensor.loop_of_level(0) == 0 &&
                                     tensor.loop_of_level(1) == 1);
  };
  bool is_simple = statement.output == detail::Output::segments && statement.splittable &&
                   std::ranges::all_of(statement.tensors, has_these_rows);
  for_each_node(statement.formula, [&](const Formula& node) {
    is_simple = is_simple && !node.is(Kind::index) && !node.is(Kind::without) &&
                !node.is(Kind::filter) && !node.is(Kind::reduce);
  });
  return is_simple && find_node(statement.formula, Kind::unite) != nullptr &&
         sparse_loads(statement.formula).size() == 2;
}

// The numeric phase, whose loops carry the next entry of each operand.
class EntryWriter : SumPhase {
public:
  explicit EntryWriter(KernelFunction& function)
      : SumPhase(function), statement_(function.statement()),
        sum_(*find_node(statement_.formula, Kind::unite)),
        start_(e.load(f.workspace(), e.index(workspace::entries))) {}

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
    bool is_real = !is_complex(statement_.result().type.element);
    for_each_node(statement_.formula,
                  [&](const Formula& node) { is_real = is_real && !is_complex(node.type); });
    return is_real && can_permute(e.target());
  }

  Val load_word(Val done) {
    return e.load(f.workspace(), (done / per_word) + workspace::first_free);
  }

  Val evaluate(const Formula& formula, ElementType type, const Formula* part, Val value) {
    return emit_as(e, formula, type, [&](const Formula& node) {
      return &node == part ? value : (node.is_number() ? f.number(node.id) : Val());
    });
  }

  // One side of the sum, given its operand's stored values.
  Val term(int side, Val stored) {
    return evaluate(sum_.operands[side], sum_.type, sparse_loads(sum_)[side], stored);
  }
  Val both(Val left, Val right) { return e.call(sum_.function, sum_.type, {left, right}); }
  Val only_right(Val right) {
    return sum_.function == Function::subtract ? e.call(Function::negate, sum_.type, {right})
                                               : right;
  }

  void store_values(Val sum, Val done, int lanes) {
    const Val values = evaluate(statement_.formula, statement_.result().type.element, &sum_, sum);
    e.store(e.broadcast(values, lanes), f.values(0), start_ + done);
  }

  Val load_values(int side, Val entry, int lanes) {
    return e.load(f.values(operands[side].tensor()), entry, lanes);
  }

  Vals write_entries(Val first, Val last, const Vals& starts) {
    return e.fold(first, last, 1, starts, [&](Val done, const Vals& next) {
      const Val bits = load_word(done) >> (done & (per_word - 1));
      const auto lacks = [&](std::int64_t bit) { return (bits & bit) == e.index(0); };
      const auto value = [&](int side) { return term(side, load_values(side, next[side], 1)); };
      const auto from_left = [&] {
        const Val left = value(0);
        const Vals sum = e.branch(
            lacks(not_in_right), [&] { return Vals{both(left, value(1)), next[1] + 1}; },
            [&] { return Vals{left, next[1]}; });
        return Vals{operands[0].column(next[0]), sum[0], next[0] + 1, sum[1]};
      };
      const auto from_right = [&] {
        return Vals{operands[1].column(next[1]), only_right(value(1)), next[0], next[1] + 1};
      };
      const Vals entry = e.branch(lacks(in_left), from_right, from_left);
      e.store(e.from_index(entry[0], statement_.result().type.index), f.indices(0, 1),
              start_ + done);
      store_values(entry[1], done, 1);
      return Vals{entry[2], entry[3]};
    });
  }

  // Both operands have a word's entries left, so the result has too.
  Vals write_word(Val done, const Vals& next) {
    const Val word = load_word(done);
    const Vals present{word & all_of_word, (word / not_in_right & all_of_word) ^ all_of_word};
    const auto write = [&](const Vals& bits) {
      write_lanes(done, next, bits, block, &EntryWriter::write_columns);
      const bool is_wide = std::ranges::any_of(operands, [](const Segments& operand) {
        return size_of(operand.access().type.element) > 4;
      });
      write_lanes(done, next, bits, is_wide ? block / 2 : block, &EntryWriter::write_values);
      return Vals{};
    };
    e.branch((present[0] & present[1]) == e.index(all_of_word), [&] { return write({}); },
             [&] { return write(present); });
    return {next[0] + e.count_bits(present[0]), next[1] + e.count_bits(present[1])};
  }

  // `spreads` are each operand's spreading(), or none where both have every entry.
  using Write = void (EntryWriter::*)(Val done, const Vals& next, const Vals& spreads, int lanes);

  void write_lanes(Val done, Vals next, const Vals& present, int lanes, Write write) {
    for (int lane = 0; lane < per_word; lane += lanes) {
      Vals spreads;
      Vals after{next[0] + lanes, next[1] + lanes};
      for (std::size_t side = 0; side < present.size(); ++side) {
        const Val bits = (present[side] >> lane) & ((1 << lanes) - 1);
        spreads.push_back(spreading(bits, lanes));
        after[side] = next[side] + e.count_bits(bits);
      }
      (this->*write)(done + lane, next, spreads, lanes);
      next = after;
    }
  }

  static Val is_named(Val spread, int lanes) {
    const Val signs = spread.emitter().reinterpret(spread, lanes == block ? i32 : i64);
    return signs < number_like(signs, 0);
  }

  void write_columns(Val done, const Vals& next, const Vals& spreads, int lanes) {
    Val columns = load_columns(operands[0], next[0]);
    if (!spreads.empty()) {
      columns = e.select(is_named(spreads[0], lanes), permute_words(columns, spreads[0]),
                         permute_words(load_columns(operands[1], next[1]), spreads[1]));
    }
    e.store(e.convert(columns, u32, statement_.result().type.index), f.indices(0, 1),
            start_ + done);
  }

  void write_values(Val done, const Vals& next, const Vals& spreads, int lanes) {
    const auto value = [&](int side) {
      const Val stored = load_values(side, next[side], lanes);
      return term(side, spreads.empty() ? stored : permute_words(stored, spreads[side]));
    };
    const Val left = value(0);
    const Val right = value(1);
    Val sum = both(left, right);
    if (!spreads.empty()) {
      sum = e.select(is_named(spreads[0], lanes), e.select(is_named(spreads[1], lanes), sum, left),
                     only_right(right));
    }
    store_values(sum, done, lanes);
  }

  const Statement& statement_;
  const Formula& sum_;
  /// The place of the range's first entry in the result.
  Val start_;
};

void emit_sparse_sum(KernelFunction& function, Phase phase) {
  phase == Phase::symbolic ? emit_pattern_merge(function) : EntryWriter(function).emit();
}

} // namespace

extern const Schedule sparse_sum{"sparse_sum", matches_sparse_sum, emit_sparse_sum};

} // namespace spardial::kernels
