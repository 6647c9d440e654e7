// The sum or difference of two sparse matrices, merged once and without a branch for each entry.
//
// Matches  C(i,j) = f(g(A(i,j)) ± h(B(i,j))), all three compressed by rows, where f, g and h read
//          nothing else but numbers.
// Emits    a pass that merges only the indices, and notes two bits for each entry of C: which of
//          the operands have it. For each group of rows:
//            equal patterns, found by comparing vectors, need no merge
//            otherwise 8 columns of A are ranked among 8 of B at a time, by comparing all pairs
//          and a pass that knows no rows: for every 16 entries of C, it spreads the next indices
//          and values of each operand over the lanes that its bits name, and combines them.
//          Near the end of an array, or of a row with a gap after it, both go entry by entry.
// Why      A merge of unrelated patterns mispredicts every other entry, and the general path merges
//          twice. The notes cost a fraction of an index, and the result still has its exact size.
#include "compiler/formula_emitter.hpp"
#include "compiler/patterns.hpp"
#include "kernels/schedule.hpp"
#include "runtime/program/range_notes.hpp"
#include "runtime/storage/element_types.hpp"

#include <array>
#include <bit>
#include <limits>

namespace spardial::kernels {
namespace {

using namespace compiler;
namespace notes = detail::range_notes;
using enum ElementType;

constexpr int block = permuted_words;
constexpr int rows_per_group = 32;

// A word of notes is for this many entries. Its low half has a bit for each that A has, and its
// high half for each that B lacks.
constexpr int per_word = notes::entries_per_word;
constexpr std::int64_t in_left = 1;
constexpr std::int64_t not_in_right = std::int64_t{1} << 32U;
constexpr std::int64_t all_of_word = (1 << per_word) - 1;

bool matches(const Program& program) {
  const auto has_these_rows = [](const Access& tensor) {
    return tensor.type.rank == 0 || (tensor.type.is_segmented() && tensor.loop_of_level(0) == 0 &&
                                     tensor.loop_of_level(1) == 1);
  };
  bool is_simple = program.output == detail::Output::segments && program.splittable &&
                   std::ranges::all_of(program.tensors, has_these_rows);
  for_each_node(program.formula, [&](const Formula& node) {
    is_simple = is_simple && !node.is(Kind::index) && !node.is(Kind::without) &&
                !node.is(Kind::filter) && !node.is(Kind::reduce);
  });
  return is_simple && find_node(program.formula, Kind::unite) != nullptr &&
         sparse_loads(program.formula).size() == 2;
}

std::array<Segments, 2> operands_of(KernelFunction& function) {
  const auto loads = sparse_loads(function.program().formula);
  return {Segments(function, loads[0]->id), Segments(function, loads[1]->id)};
}

bool has_gaps(const std::array<Segments, 2>& operands) {
  return operands[0].access().layout.windowed || operands[1].access().layout.windowed;
}

// Whether vectors of 32 bits hold every column, and a greater number for padding.
Val has_narrow_columns(KernelFunction& function) {
  return function.extent(1) < function.emitter().index(std::numeric_limits<std::int32_t>::max());
}

Val load_columns(KernelFunction& function, const Segments& operand, Val entry) {
  Emitter& e = function.emitter();
  const Val stored = e.convert(e.load(function.indices(operand.tensor(), 1), entry, block),
                               operand.access().type.index, i32);
  return operand.access().layout.windowed
             ? stored - e.broadcast(e.from_index(function.origin(operand.tensor()), i32), block)
             : stored;
}

// The positions with which permute_words() spreads consecutive lanes over those that `bits` names.
// They are negative in those lanes.
Val spreading(Val bits, int lanes) {
  Emitter& e = bits.emitter();
  const int words = block / lanes;
  std::vector<std::int64_t> table;
  for (unsigned named = 0; named < 1U << lanes; ++named) {
    for (int word = 0; word < block; ++word) {
      const unsigned lane = 1U << (word / words);
      const int source = (std::popcount(named & (lane - 1)) * words) + (word % words);
      table.push_back((named & lane) != 0 ? source - block : source);
    }
  }
  // The long table is kept in bytes, to spare the first-level cache.
  const ElementType stored = lanes == block ? i8 : i32;
  const Val buffer = constant_table(e, lanes == block ? "spread_8" : "spread_4", stored, table);
  return e.convert(e.load(buffer, bits * block, block), stored, i32);
}

// The first pass. Its loops carry the number of entries so far and their unfinished word of notes,
// and within a row the next entry of each operand.
class PatternMerge {
public:
  explicit PatternMerge(KernelFunction& function)
      : f_(function), e_(function.emitter()), operands_(operands_of(function)) {}

  void emit() {
    const Val rows = f_.extent(0);
    const Vals last =
        e_.fold(e_.index(0), rows, rows_per_group, {e_.index(0), e_.index(0)},
                [&](Val first, const Vals& noted) {
                  const Val end = minimum(first + rows_per_group, rows);
                  const auto merge = [&] {
                    return e_.fold(first, end, 1, noted, [&](Val row, const Vals& so_far) {
                      return merge_row(row, so_far);
                    });
                  };
                  if (has_gaps(operands_)) {
                    return merge();
                  }
                  return e_.branch(
                      are_equal(first, end), [&] { return note_equal(first, end, noted); }, merge);
                });
    store_word(last[0], last[1]);
    e_.store(last[0], f_.notes(), e_.index(notes::entries));
  }

private:
  void store_word(Val count, Val word) {
    e_.store(word, f_.notes(), (count / per_word) + notes::first_free);
  }

  // Adds the bits of at most a word's entries.
  Vals append(const Vals& noted, Val bits, Val count) {
    const Val used = noted[0] & (per_word - 1);
    const Val word = noted[1] | (bits << used);
    store_word(noted[0], word);
    const Val overflow = (word >> per_word) & (all_of_word * (in_left + not_in_right));
    return {noted[0] + count, e_.select(used + count < e_.index(per_word), word, overflow)};
  }

  Vals append_run(const Vals& noted, Val kind, Val length) {
    return e_.fold(e_.index(0), length, per_word, noted, [&](Val done, const Vals& so_far) {
      const Val count = minimum(length - done, e_.index(per_word));
      return append(so_far, (kind << count) - kind, count);
    });
  }

  Val are_equal(Val first, Val end) {
    const auto& [left, right] = operands_;
    const Val a = left.start(first);
    const Val b = right.start(first);
    const Val length = left.start(end) - a;
    const Val same_rows = and_then(length == right.start(end) - b, [&] {
      return is_shifted_copy(offsets_from(f_, operands_[0].tensor(), first),
                             offsets_from(f_, operands_[1].tensor(), first), end - first, a - b);
    });
    return and_then(same_rows, [&] {
      return is_shifted_copy(indices_from(f_, operands_[0].tensor(), a),
                             indices_from(f_, operands_[1].tensor(), b), length, e_.index(0));
    });
  }

  Vals note_equal(Val first, Val end, const Vals& noted) {
    const Segments& left = operands_[0];
    const Val begin = left.start(first);
    copy_shifted(offsets_from(f_, 0, first + 1), offsets_from(f_, left.tensor(), first + 1),
                 end - first, noted[0] - begin);
    return append_run(noted, e_.index(in_left), left.start(end) - begin);
  }

  Vals merge_row(Val row, const Vals& noted) {
    const auto [a, a_end] = operands_[0].bounds(row);
    const auto [b, b_end] = operands_[1].bounds(row);
    const Vals ends{a_end, b_end};
    const auto before = [](const Vals& stops) {
      return [stops](const Vals& in) { return (in[2] < stops[0]) & (in[3] < stops[1]); };
    };
    Vals state{noted[0], noted[1], a, b};
    if (can_permute(e_.target())) {
      state = repeat_while(state, before({block_stop(0, a_end), block_stop(1, b_end)}),
                           [&](const Vals& in) { return merge_blocks(in, ends); });
    }
    const auto finish = [&] {
      const Vals last =
          repeat_while(state, before(ends), [&](const Vals& in) { return merge_entries(in); });
      const Val kind = e_.select(last[2] < ends[0], e_.index(in_left + not_in_right), e_.index(0));
      return append_run({last[0], last[1]}, kind, ends[0] - last[2] + (ends[1] - last[3]));
    };
    const Vals whole = e_.branch(state[2] + state[3] < a_end + b_end, finish,
                                 [&] { return Vals{state[0], state[1]}; });
    e_.store(e_.from_index(whole[0], f_.program().result().type.offset), f_.offsets(0, 1), row + 1);
    return whole;
  }

  // A block may start before here. It may reach into the next rows, but into no gap.
  Val block_stop(int side, Val row_end) {
    const Segments& operand = operands_[side];
    const Val readable = operand.access().layout.windowed ? row_end : operand.start(f_.extent(0));
    return minimum(row_end, e_.select(has_narrow_columns(f_), readable + (1 - block), e_.index(0)));
  }

  Vals merge_entries(const Vals& state) {
    const Val a = operands_[0].column(state[2]);
    const Val b = operands_[1].column(state[3]);
    const Val zero = e_.index(0);
    const Val one = e_.index(1);
    const Val takes_left = e_.select(b < a, zero, one);
    const Val skips_right = e_.select(a < b, one, zero);
    const Vals noted = append(state, takes_left | (skips_right * not_in_right), one);
    return {noted[0], noted[1], state[2] + takes_left, state[3] + 1 - skips_right};
  }

  // Takes the columns of both blocks up to the last of either that its row goes on from.
  Vals merge_blocks(const Vals& state, const Vals& ends) {
    constexpr std::int64_t padding = std::numeric_limits<std::int32_t>::max();
    const auto spread = [&](Val index) { return e_.broadcast(e_.from_index(index, i32), block); };
    Vals columns;
    Val beyond = e_.index(padding);
    for (const int side : {0, 1}) {
      const Val entry = state[2 + side];
      const Val left = ends[side] - entry;
      const Val stored = load_columns(f_, operands_[side], entry);
      columns.push_back(e_.select(lane_numbers(e_, i32, block) < spread(left), stored,
                                  number_like(stored, padding)));
      const Val after = operands_[side].column(entry + (block - 1)) + 1;
      beyond = minimum(beyond, e_.select(left < e_.index(block), e_.index(padding), after));
    }
    const Val a = columns[0];
    const Val b = columns[1];
    const Val is_taken = a < spread(beyond);
    const Val from_left = e_.count_bits(lane_bits(is_taken));
    const Val from_right = e_.count_bits(lane_bits(b < spread(beyond)));

    Val rank = number_like(a, 0);
    for (const Val half : {b, exchange_lanes(b, block / 2)}) {
      for (int distance = 0; distance < block / 2; ++distance) {
        rank = rank - ones_where(exchange_lanes(half, distance) < a, i32);
      }
    }
    const Val is_shared = permute_words(b, rank) == a;
    const Val shared = lane_bits(is_shared & is_taken);
    // Before a column come B's smaller ones, and those of A's that B lacks.
    const Val place = rank + (spreading(shared ^ ((1 << block) - 1), block) & (block - 1));
    const Val kind = e_.select(is_shared, number_like(a, 1), number_like(a, 1 + (1 << per_word)));
    Val bits = (kind & ones_where(is_taken, i32)) << place;
    for (int distance = block / 2; distance > 0; distance /= 2) {
      bits = bits | exchange_lanes(bits, distance);
    }
    const Val halves = e_.to_index(e_.lane(bits, 0));
    const Vals noted = append(state, (halves & all_of_word) | ((halves >> per_word) * not_in_right),
                              from_left + from_right - e_.count_bits(shared));
    return {noted[0], noted[1], state[2] + from_left, state[3] + from_right};
  }

  KernelFunction& f_;
  Emitter& e_;
  std::array<Segments, 2> operands_;
};

// The second pass. Its loops carry the next entry of each operand.
class EntryWriter {
public:
  explicit EntryWriter(KernelFunction& function)
      : f_(function), e_(function.emitter()), program_(function.program()),
        sum_(*find_node(program_.formula, Kind::unite)), operands_(operands_of(function)),
        start_(e_.load(f_.notes(), e_.index(notes::entries))) {}

  void emit() {
    const Val zero = e_.index(0);
    const Val rows = f_.extent(0);
    const auto starts = [&](Val row) {
      return Vals{operands_[0].start(row), operands_[1].start(row)};
    };
    const auto count_before = [&](Val row) { return Segments(f_, 0).start(row) - start_; };
    if (has_gaps(operands_)) {
      e_.fold(zero, rows, 1, {zero}, [&](Val row, const Vals& done) {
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
    const Val stop = e_.select(has_narrow_columns(f_), ends[0] + (1 - per_word), zero);
    e_.fold(zero, count, per_word, starts(zero), [&](Val done, const Vals& next) {
      return e_.branch((next[0] < stop) & (next[1] < ends[1] + (1 - per_word)),
                       [&] { return write_word(done, next); },
                       [&] { return write_entries(done, minimum(done + per_word, count), next); });
    });
  }

private:
  [[nodiscard]] bool suits_vectors() const {
    bool is_real = !is_complex(program_.result().type.element);
    for_each_node(program_.formula,
                  [&](const Formula& node) { is_real = is_real && !is_complex(node.type); });
    return is_real && can_permute(e_.target());
  }

  Val load_word(Val done) { return e_.load(f_.notes(), (done / per_word) + notes::first_free); }

  Val evaluate(const Formula& formula, ElementType type, const Formula* part, Val value) {
    return emit_as(e_, formula, type, [&](const Formula& node) {
      return &node == part ? value : (node.is_number() ? f_.number(node.id) : Val());
    });
  }

  // One side of the sum, given its operand's stored values.
  Val term(int side, Val stored) {
    return evaluate(sum_.operands[side], sum_.type, sparse_loads(sum_)[side], stored);
  }
  Val both(Val left, Val right) { return e_.call(sum_.function, sum_.type, {left, right}); }
  Val only_right(Val right) {
    return sum_.function == Function::subtract ? e_.call(Function::negate, sum_.type, {right})
                                               : right;
  }

  void store_values(Val sum, Val done, int lanes) {
    const Val values = evaluate(program_.formula, program_.result().type.element, &sum_, sum);
    e_.store(e_.broadcast(values, lanes), f_.values(0), start_ + done);
  }

  Val load_values(int side, Val entry, int lanes) {
    return e_.load(f_.values(operands_[side].tensor()), entry, lanes);
  }

  Vals write_entries(Val first, Val last, const Vals& starts) {
    return e_.fold(first, last, 1, starts, [&](Val done, const Vals& next) {
      const Val bits = load_word(done) >> (done & (per_word - 1));
      const auto lacks = [&](std::int64_t bit) { return (bits & bit) == e_.index(0); };
      const auto value = [&](int side) { return term(side, load_values(side, next[side], 1)); };
      const auto from_left = [&] {
        const Val left = value(0);
        const Vals sum = e_.branch(
            lacks(not_in_right), [&] { return Vals{both(left, value(1)), next[1] + 1}; },
            [&] { return Vals{left, next[1]}; });
        return Vals{operands_[0].column(next[0]), sum[0], next[0] + 1, sum[1]};
      };
      const auto from_right = [&] {
        return Vals{operands_[1].column(next[1]), only_right(value(1)), next[0], next[1] + 1};
      };
      const Vals entry = e_.branch(lacks(in_left), from_right, from_left);
      e_.store(e_.from_index(entry[0], program_.result().type.index), f_.indices(0, 1),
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
      const bool is_wide = std::ranges::any_of(operands_, [](const Segments& operand) {
        return size_of(operand.access().type.element) > 4;
      });
      write_lanes(done, next, bits, is_wide ? block / 2 : block, &EntryWriter::write_values);
      return Vals{};
    };
    e_.branch((present[0] & present[1]) == e_.index(all_of_word), [&] { return write({}); },
              [&] { return write(present); });
    return {next[0] + e_.count_bits(present[0]), next[1] + e_.count_bits(present[1])};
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
        after[side] = next[side] + e_.count_bits(bits);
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
    Val columns = load_columns(f_, operands_[0], next[0]);
    if (!spreads.empty()) {
      columns = e_.select(is_named(spreads[0], lanes), permute_words(columns, spreads[0]),
                          permute_words(load_columns(f_, operands_[1], next[1]), spreads[1]));
    }
    e_.store(e_.convert(columns, u32, program_.result().type.index), f_.indices(0, 1),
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
      sum = e_.select(is_named(spreads[0], lanes),
                      e_.select(is_named(spreads[1], lanes), sum, left), only_right(right));
    }
    store_values(sum, done, lanes);
  }

  KernelFunction& f_;
  Emitter& e_;
  const Program& program_;
  const Formula& sum_;
  std::array<Segments, 2> operands_;
  /// The place of the range's first entry in the result.
  Val start_;
};

void emit(KernelFunction& function, Pass pass) {
  pass == Pass::count ? PatternMerge(function).emit() : EntryWriter(function).emit();
}

} // namespace

const Schedule sparse_sum{"sparse_sum", matches, emit};

} // namespace spardial::kernels
