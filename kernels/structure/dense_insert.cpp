// A dense value written to listed coordinates of a dense tensor.
//
// Matches  spardial.insert.
// Emits    the loops of the value, in order. Threads share the first unless it has a list.
// Why      Where a list repeats a coordinate, the last value must stay.
#include "compiler/emit/schedule.hpp"

namespace spardial::kernels {
namespace {

using namespace compiler;

// `from` and `to` are the positions that the outer dimensions have reached.
void insert_from(KernelFunction& f, int dimension, int next_list, Val from, Val to) {
  Emitter& e = f.emitter();
  const Access& result = f.statement().result();
  const Access& value = f.statement().tensors[1];
  if (dimension == result.type.rank) {
    e.store(e.convert(e.load(f.values(1), from), value.type.element, result.type.element),
            f.values(0), to);
    return;
  }
  const bool is_listed = !detail::contains(value.loops, result.loops[dimension]);
  const int loop = is_listed ? f.statement().tensors[next_list].loops[0] : result.loops[dimension];
  e.loop(e.index(0), f.extent(loop), 1, [&](Val own) {
    const Val coordinate = is_listed ? e.to_index(e.load(f.values(next_list), own)) : own;
    insert_from(f, dimension + 1, next_list + (is_listed ? 1 : 0),
                from + (own * f.stride(1, detail::position_of(value.loops, loop))),
                to + (coordinate * f.stride(0, dimension)));
  });
}

void emit_insert(KernelFunction& function, Phase /*phase*/) {
  const Val zero = function.emitter().index(0);
  insert_from(function, 0, 2, zero, zero);
}

} // namespace

extern const Schedule dense_insert =
    structural_schedule<detail::Kind::insert>("insert", emit_insert);

} // namespace spardial::kernels
