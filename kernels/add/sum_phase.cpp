#include "kernels/add/sum_phase.hpp"

#include <bit>
#include <limits>

namespace spardial::compiler {
namespace {

std::array<Segments, 2> operands_of(KernelFunction& function) {
  const auto loads = sparse_loads(function.statement().formula);
  return {Segments(function, loads[0]->id), Segments(function, loads[1]->id)};
}

} // namespace

SumPhase::SumPhase(KernelFunction& function)
    : f(function), e(function.emitter()), operands(operands_of(function)) {}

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

Val SumPhase::spreading(Val bits, int lanes) {
  using enum ElementType;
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

} // namespace spardial::compiler
