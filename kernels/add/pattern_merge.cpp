#include "kernels/add/pattern_merge.hpp"

#include "compiler/emit/index_runs.hpp"
#include "compiler/emit/lanes.hpp"
#include "kernels/add/sum_phase.hpp"

#include <limits>

namespace spardial::compiler {
namespace {

namespace workspace = detail::range_workspace;

constexpr int rows_per_group = 32;

// The loops carry the number of entries of A + B so far, their unfinished word of bits, and how
// many of them the result has. Within a row they also carry the next entry of each operand.
class PatternMerge : SumPhase {
public:
  explicit PatternMerge(KernelFunction& function) : SumPhase(function) {}

  void emit() {
    const Val rows = f.extent(0);
    const Vals last = e.fold(
        e.index(0), rows, rows_per_group, Vals(3, e.index(0)), [&](Val first, const Vals& merged) {
          const Val end = minimum(first + rows_per_group, rows);
          const auto by_rows = [&] {
            return e.fold(first, end, 1, merged,
                          [&](Val row, const Vals& so_far) { return merge_row(row, so_far); });
          };
          if (has_gaps() || merge.is(Kind::without)) {
            return by_rows();
          }
          return e.branch(
              have_same_rows(operands[0], operands[1], first, end),
              [&] { return append_equal(first, end, merged); }, by_rows);
        });
    store_word(last[0], last[1]);
    if (!is_given()) {
      e.store(last[2], f.workspace(), e.index(workspace::entries));
    }
  }

private:
  using enum ElementType;

  Val given_start() { return Segments(f, 0).start(e.index(0)); }

  void store_word(Val count, Val word) {
    e.store(word, f.workspace(), (count / per_word) + workspace::first_free);
  }

  // Adds the bits of at most a word's entries.
  Vals append(const Vals& merged, Val bits, Val count) {
    const Val used = merged[0] & (per_word - 1);
    const Val word = merged[1] | (bits << used);
    store_word(merged[0], word);
    const Val overflow = (word >> per_word) & (all_of_word * (in_left + not_in_right));
    const Val total = merged[0] + count;
    const Val added = lowest_bits(count);
    return {total, e.select(used + count < e.index(per_word), word, overflow),
            merge.is(Kind::unite) ? total
                                  : merged[2] + e.count_bits(kept_of(present_in(bits)) & added)};
  }

  Vals append_run(const Vals& merged, Val kind, Val length) {
    return e.fold(e.index(0), length, per_word, merged, [&](Val done, const Vals& so_far) {
      const Val count = minimum(length - done, e.index(per_word));
      return append(so_far, (kind << count) - kind, count);
    });
  }

  Vals append_equal(Val first, Val end, const Vals& merged) {
    const Segments& left = operands[0];
    const Val begin = left.start(first);
    const Stretch ends = offsets_from(f, 0, first + 1);
    const Stretch left_ends = offsets_from(f, left.tensor(), first + 1);
    if (is_given()) {
      require(is_shifted_copy(ends, left_ends, end - first, given_start() + merged[2] - begin));
    } else {
      copy_shifted(ends, left_ends, end - first, merged[2] - begin);
    }
    return append_run(merged, e.index(in_left), left.start(end) - begin);
  }

  Vals merge_row(Val row, const Vals& merged) {
    const auto [a, a_end] = operands[0].bounds(row);
    const auto [b, b_end] = operands[1].bounds(row);
    const Vals ends{a_end, b_end};
    const auto before = [](const Vals& stops) {
      return [stops](const Vals& in) { return (in[3] < stops[0]) & (in[4] < stops[1]); };
    };
    Vals state{merged[0], merged[1], merged[2], a, b};
    if (can_permute(e.target())) {
      state = repeat_while(state, before({block_stop(0, a_end), block_stop(1, b_end)}),
                           [&](const Vals& in) { return merge_blocks(in, ends); });
    }
    const auto finish = [&] {
      const Vals last =
          repeat_while(state, before(ends), [&](const Vals& in) { return merge_entries(in); });
      const Val kind = e.select(last[3] < ends[0], e.index(in_left + not_in_right), e.index(0));
      return append_run({last[0], last[1], last[2]}, kind, ends[0] - last[3] + (ends[1] - last[4]));
    };
    const Vals whole = e.branch(state[3] + state[4] < a_end + b_end, finish,
                                [&] { return Vals{state[0], state[1], state[2]}; });
    if (is_given()) {
      require(Segments(f, 0).start(row + 1) == given_start() + whole[2]);
    } else {
      e.store(e.from_index(whole[2], f.statement().result().type.offset), f.offsets(0, 1), row + 1);
    }
    return whole;
  }

  // A block may start before here. It may reach into the next rows, but into no gap.
  Val block_stop(int side, Val row_end) {
    const Segments& operand = operands[side];
    const Val readable = operand.access().layout.windowed ? row_end : operand.start(f.extent(0));
    return minimum(row_end, e.select(has_narrow_columns(), readable + (1 - block), e.index(0)));
  }

  Vals merge_entries(const Vals& state) {
    const Val a = operands[0].column(state[3]);
    const Val b = operands[1].column(state[4]);
    const Val zero = e.index(0);
    const Val one = e.index(1);
    const Val takes_left = e.select(b < a, zero, one);
    const Val skips_right = e.select(a < b, one, zero);
    const Vals merged = append(state, takes_left | (skips_right * not_in_right), one);
    return {merged[0], merged[1], merged[2], state[3] + takes_left, state[4] + 1 - skips_right};
  }

  // Takes the columns of both blocks up to the last of either that its row goes on from.
  Vals merge_blocks(const Vals& state, const Vals& ends) {
    constexpr std::int64_t padding = std::numeric_limits<std::int32_t>::max();
    const auto spread = [&](Val index) { return e.broadcast(e.from_index(index, i32), block); };
    Vals columns;
    Val beyond = e.index(padding);
    for (const int side : {0, 1}) {
      const Val entry = state[3 + side];
      const Val left = ends[side] - entry;
      const Val stored = load_columns(operands[side], entry);
      columns.push_back(e.select(lane_numbers(e, i32, block) < spread(left), stored,
                                 number_like(stored, padding)));
      const Val after = operands[side].column(entry + (block - 1)) + 1;
      beyond = minimum(beyond, e.select(left < e.index(block), e.index(padding), after));
    }
    const Val a = columns[0];
    const Val b = columns[1];
    const Val is_taken = a < spread(beyond);
    const Val from_left = e.count_bits(lane_bits(is_taken));
    const Val from_right = e.count_bits(lane_bits(b < spread(beyond)));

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
    const Val kind = e.select(is_shared, number_like(a, 1), number_like(a, 1 + (1 << per_word)));
    Val bits = (kind & ones_where(is_taken, i32)) << place;
    for (int distance = block / 2; distance > 0; distance /= 2) {
      bits = bits | exchange_lanes(bits, distance);
    }
    const Val halves = e.to_index(e.lane(bits, 0));
    const Vals merged =
        append(state, (halves & all_of_word) | ((halves >> per_word) * not_in_right),
               from_left + from_right - e.count_bits(shared));
    return {merged[0], merged[1], merged[2], state[3] + from_left, state[4] + from_right};
  }
};

} // namespace

void emit_pattern_merge(KernelFunction& function) { PatternMerge(function).emit(); }

} // namespace spardial::compiler
