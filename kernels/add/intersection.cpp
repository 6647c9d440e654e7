// The element-wise product of two sparse matrices, a mask, and a complement mask.
//
// Matches  C(i,j) = f(A(i,j), B(i,j)) where both have an entry, or f(B(i,j)) where A has none. All
//          three are compressed by rows or in the same blocks, and f reads only them and numbers.
// Emits    the symbolic phase of a sum (pattern_merge.hpp), which counts only the entries kept
//          and a numeric phase that knows no rows: for every 16 entries of A + B, it writes vectors
//          if all are kept, and otherwise finds each that is by counting the bits before it.
// Why      The merge has no branch for each entry, and runs once.
#include "compiler/emit/lanes.hpp"
#include "compiler/emit/schedule.hpp"
#include "kernels/add/pattern_merge.hpp"
#include "kernels/add/sum_phase.hpp"

#include <algorithm>

namespace spardial::kernels {
namespace {

using namespace compiler;

bool matches_intersection(const Statement& statement) {
  const auto has_gaps = [](const Access& tensor) { return tensor.layout.windowed; };
  return statement.output == detail::Output::segments && is_merge(statement) &&
         !merge_in(statement.formula).is(Kind::unite) &&
         std::ranges::none_of(statement.tensors, has_gaps);
}

class IntersectionWriter : SumPhase {
public:
  explicit IntersectionWriter(KernelFunction& function) : SumPhase(function) {}

  // The loop carries the entries of A + B that are done, the result's next place, and the next
  // entry of each operand.
  void emit() {
    const Val zero = e.index(0);
    const Val end = Segments(f, 0).start(f.extent(0));
    const Val start = e.load(f.workspace(), e.index(detail::range_workspace::entries));
    repeat_while(
        {zero, start, operands[0].start(zero), operands[1].start(zero)},
        [&](const Vals& at) { return at[1] < end; },
        [&](const Vals& at) {
          const Vals present = present_in(load_word(at[0]));
          write_word(present, at[1], {at[2], at[3]}, end);
          return Vals{at[0] + per_word, at[1] + e.count_bits(kept_of(present)),
                      at[2] + e.count_bits(present[0]), at[3] + e.count_bits(present[1])};
        });
  }

private:
  void write(Val place, const Vals& entries, int count) {
    const ElementType index = statement.result().type.index;
    const Val columns = e.load(f.indices(operands[1].tensor(), 1), entries[1], count);
    e.store(e.convert(columns, operands[1].access().type.index, index), f.indices(0, 1), place);
    write_values(place, merge.is(Kind::without) ? Val() : entries[0], entries[1], count);
  }

  // The unused bits of the last word read as entries that only B has.
  void write_word(const Vals& present, Val place, const Vals& next, Val end) {
    const Val kept = kept_of(present);
    const auto one_by_one = [&] {
      e.fold_bits(kept, {place}, [&](Val bit, const Vals& at) {
        const Val before = lowest_bits(bit);
        e.when(at[0] < end, [&] {
          write(at[0],
                {next[0] + e.count_bits(present[0] & before),
                 next[1] + e.count_bits(present[1] & before)},
                1);
        });
        return Vals{at[0] + 1};
      });
    };
    either((kept == e.index(all_of_word)) & (place + per_word <= end),
           [&] { write(place, next, per_word); }, one_by_one);
  }
};

void emit_intersection(KernelFunction& function, Phase phase) {
  phase == Phase::symbolic ? emit_pattern_merge(function) : IntersectionWriter(function).emit();
}

} // namespace

extern const Schedule intersection{"intersection", matches_intersection, emit_intersection};

} // namespace spardial::kernels
