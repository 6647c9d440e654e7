#include "kernels/add/sum_phase.hpp"

#include "compiler/emit/index_runs.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace spardial::compiler {
namespace {

std::array<Segments, 2> operands_of(KernelFunction& function) {
  const auto loads = sparse_loads(function.statement().formula);
  return {Segments(function, loads[0]->id), Segments(function, loads[1]->id)};
}

} // namespace

bool is_merge(const Statement& statement) {
  const Access& result = statement.result();
  const auto is_like_result = [&](const Access& tensor) {
    return tensor.type.rank == 0 ||
           (tensor.type.rank == 2 && detail::covers(tensor.loops, result.loops) &&
            relabelled(tensor, result.loops).levels == result.type.levels);
  };
  return statement.splittable && statement.loop_count() == 2 && result.type.is_sparse() &&
         result.loop_of_level(0) == 0 && sparse_loads(statement.formula).size() == 2 &&
         std::ranges::all_of(statement.tensors, is_like_result) &&
         reads_only_values(statement.formula) && statement.reduction() == nullptr &&
         find_node(statement.formula, Kind::filter) == nullptr;
}

SumPhase::SumPhase(KernelFunction& function)
    : f(function), e(function.emitter()), statement(function.statement()),
      merge(merge_in(statement.formula)), operands(operands_of(function)),
      lanes(lanes_for(e, statement.formula)) {}

// The last word that a range is promised, which no bits reach.
Val SumPhase::fit_word() {
  const auto entries = [&](const Segments& operand) {
    return operand.start(f.extent(0)) - operand.start(e.index(0));
  };
  return f.extent(0) + ((entries(operands[0]) + entries(operands[1])) / per_word) +
         detail::range_workspace::first_free;
}

Val SumPhase::has_fit(Fit fit) {
  return e.load(f.workspace(), fit_word()) == e.index(static_cast<int>(fit));
}

void SumPhase::set_fit(Fit fit) {
  e.store(e.index(static_cast<int>(fit)), f.workspace(), fit_word());
}

void SumPhase::require(Val condition) {
  either(condition, [] {}, [&] { set_fit(Fit::other); });
}

Val SumPhase::has_narrow_columns() {
  return f.extent(1) < e.index(std::numeric_limits<std::int32_t>::max());
}

Val SumPhase::load_columns(const Segments& operand, Val entry) {
  using enum ElementType;
  const Val stored = e.convert(e.load(f.indices(operand.tensor(), 1), entry, block),
                               operand.access().type.index, i32);
  return operand.access().layout.windowed
             ? stored - e.broadcast(e.from_index(f.origin(operand.tensor()), i32), block)
             : stored;
}

Val SumPhase::spreading(Val bits, int count) {
  using enum ElementType;
  const int words = block / count;
  std::vector<std::int64_t> table;
  for (unsigned named = 0; named < 1U << count; ++named) {
    for (int word = 0; word < block; ++word) {
      const unsigned lane = 1U << (word / words);
      const int source = (std::popcount(named & (lane - 1)) * words) + (word % words);
      table.push_back((named & lane) != 0 ? source - block : source);
    }
  }
  // The long table is kept in bytes, to spare the first-level cache.
  const ElementType stored = count == block ? i8 : i32;
  const Val buffer = constant_table(e, count == block ? "spread_8" : "spread_4", stored, table);
  return e.convert(e.load(buffer, bits * block, block), stored, i32);
}

Val SumPhase::have_same_rows(const Segments& a, const Segments& b, Val first, Val end) {
  const Val in_a = a.start(first);
  const Val in_b = b.start(first);
  const Val length = a.start(end) - in_a;
  const Val same_lengths = and_then(length == b.start(end) - in_b, [&] {
    return is_shifted_copy(offsets_from(f, a.tensor(), first), offsets_from(f, b.tensor(), first),
                           end - first, in_a - in_b);
  });
  return and_then(same_lengths, [&] {
    return is_shifted_copy(indices_from(f, a.tensor(), in_a), indices_from(f, b.tensor(), in_b),
                           length, e.index(0), true);
  });
}

Val SumPhase::load_word(Val done) {
  return e.load(f.workspace(), (done / per_word) + detail::range_workspace::first_free);
}

Vals SumPhase::present_in(Val word) {
  return {word & all_of_word, (word / not_in_right & all_of_word) ^ all_of_word};
}

Val SumPhase::kept_of(const Vals& present) const {
  return (merge.is(Kind::without) ? present[0] ^ all_of_word : present[0]) & present[1];
}

Val SumPhase::evaluate(const Formula& formula, ElementType type, const Vals& stored, Val merged) {
  return emit_as(e, formula, type, [&](const Formula& node) {
    if (&node == &merge || !node.is(Kind::load)) {
      return &node == &merge ? merged : Val();
    }
    return node.sparse ? stored[node.id == operands[0].tensor() ? 0 : 1] : f.number(node.id);
  });
}

Val SumPhase::sum_of(const Vals& stored) {
  const auto term = [&](int side) { return evaluate(merge.operands[side], merge.type, stored); };
  if (!stored[1]) {
    return term(0);
  }
  if (stored[0]) {
    const Val left = term(0);
    return e.call(merge.function, merge.type, {left, term(1)});
  }
  return merge.function == Function::subtract ? e.call(Function::negate, merge.type, {term(1)})
                                              : term(1);
}

Val SumPhase::value_of(Val left, Val right) {
  const Vals stored{left, right};
  Val merged;
  if (merge.is(Kind::unite)) {
    merged = sum_of(stored);
  } else if (merge.is(Kind::without)) {
    merged = evaluate(merge.operands[1], merge.type, stored);
  }
  return e.broadcast(evaluate(statement.formula, statement.result().type.element, stored, merged),
                     (left ? left : right).lanes());
}

Val SumPhase::value_of(Val left, Val right, Val has_left, Val has_right) {
  const Val with_left = e.select(has_right, sum_of({left, right}), sum_of({left, {}}));
  const Val sum = e.select(has_left, with_left, sum_of({{}, right}));
  return e.broadcast(evaluate(statement.formula, statement.result().type.element, {}, sum),
                     left.lanes());
}

void SumPhase::write_values(Val place, Val left, Val right, std::int64_t count) {
  const std::int64_t size = block_size(statement.result().type);
  for_each_strip(e, count * size, lanes, [&](Val first, int width) {
    const auto load = [&](int side, Val position) {
      return position ? e.load(f.values(operands[side].tensor()), (position * size) + first, width)
                      : Val();
    };
    const Val stored = load(0, left);
    e.store(value_of(stored, load(1, right)), f.values(0), (place * size) + first);
  });
}

} // namespace spardial::compiler
