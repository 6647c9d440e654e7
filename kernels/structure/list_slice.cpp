// New coordinates for the entries of a list, for tensors that no offsets can span.
//
// Matches  spardial.reindex and spardial.take.
// Emits    one pass over the entries in each phase. A take finds each coordinate in its sorted list
//          by bisection.
// Why      Time and memory follow the entries, whatever the extents and the rank.
#include "compiler/emit/lanes.hpp"
#include "compiler/emit/ranges.hpp"
#include "compiler/emit/schedule.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;

class ListSlice {
public:
  ListSlice(KernelFunction& function, Phase phase)
      : f_(function), e_(function.emitter()), phase_(phase), result_(function.statement().result()),
        source_(function.statement().tensors[1]) {}

  void emit() {
    const Val zero = e_.index(0);
    const Vals count = e_.fold(zero, f_.size(1), 1, {zero}, [&](Val entry, const Vals& place) {
      Vals at;
      for (int level = 0; level < source_.type.rank; ++level) {
        at.push_back(e_.to_index(e_.load(f_.indices(1, level), entry)));
      }
      return f_.statement().formula.is(detail::Kind::take) ? take(entry, at, place[0])
                                                           : reindex(entry, at, place[0]);
    });
    e_.store(count[0], f_.counters(), zero);
  }

private:
  Val table(Val position) { return e_.to_index(e_.load(f_.values(2), position)); }

  Vals append(Val entry, const Vals& at, Val place) {
    if (phase_ == Phase::numeric) {
      for (int level = 0; level < result_.type.rank; ++level) {
        e_.store(e_.from_index(at[level], result_.type.index), f_.indices(0, level), place);
      }
      e_.store(e_.convert(e_.load(f_.values(1), entry), source_.type.element, result_.type.element),
               f_.values(0), place);
    }
    return {place + 1};
  }

  Vals reindex(Val entry, const Vals& old, Val place) {
    Vals at;
    Val is_inside = place == place;
    std::int64_t next = 0;
    for (const int loop : result_.loops) {
      Val sum = e_.index(0);
      for (const Val coordinate : old) {
        sum = sum + (coordinate * table(e_.index(next++)));
      }
      at.push_back(sum + table(e_.index(next++)));
      is_inside = is_inside & (e_.index(0) <= at.back()) & (at.back() < f_.extent(loop));
    }
    return e_.branch(
        is_inside, [&] { return append(entry, at, place); }, [&] { return Vals{place}; });
  }

  Vals take(Val entry, Vals at, Val place) {
    const auto dimension =
        std::ranges::mismatch(result_.loops, source_.loops).in1 - result_.loops.begin();
    const Val wanted = at[dimension];
    const Val length = f_.extent(result_.loops[dimension]);
    const Val first =
        partition_point({e_.index(0), length}, [&](Val item) { return table(item) < wanted; });
    const Val last = advance_while(first, [&](Val item) {
      return and_then(item < length, [&] { return table(item) == wanted; });
    });
    return e_.fold(first, last, 1, {place}, [&](Val item, const Vals& next) {
      at[dimension] = table(length + item);
      return append(entry, at, next[0]);
    });
  }

  KernelFunction& f_;
  Emitter& e_;
  Phase phase_;
  const Access& result_;
  const Access& source_;
};

void emit_list_slice(KernelFunction& function, Phase phase) { ListSlice(function, phase).emit(); }

} // namespace

extern const Schedule list_slice =
    structural_schedule<detail::Kind::reindex, detail::Kind::take>("list", emit_list_slice);

} // namespace spardial::kernels
