#include "compiler/emit/segments.hpp"

#include "compiler/emit/lanes.hpp"
#include "compiler/emit/long_sums.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace spardial::compiler {

// A branch that is never taken costs less than a clamp, and nothing where memory sets the pace.
Val Segments::checked(Val columns) const {
  if (access().layout.packing != detail::Packing::unchecked) {
    return columns;
  }
  Emitter& e = f_.emitter();
  const bool is_scalar = columns.lanes() == 1;
  const auto as_columns = [&](Val index) {
    return is_scalar ? index
                     : e.broadcast(e.from_index(index, access().type.index), columns.lanes());
  };
  const Val extent = as_columns(f_.extent(access().loop_of_level(1)));
  const Val is_outside{e, mlir::arith::CmpIOp::create(e.builder(), mlir::arith::CmpIPredicate::uge,
                                                      columns.get(), extent.get())};
  const auto note = [&] {
    const Val verdict = f_.verdict(tensor_);
    e.store(e.from_index(e.index(1), access().type.offset), verdict, e.index(0));
    // MLIR would turn a plain 0 into a select before the branch, and so compare twice.
    return Vals{as_columns(e.to_index(e.load(verdict, e.index(0))) + -1)};
  };
  return e.branch(rarely(is_scalar ? is_outside : e.index(0) < lane_bits(is_outside)), note,
                  [&] { return Vals{columns}; })[0];
}

} // namespace spardial::compiler
