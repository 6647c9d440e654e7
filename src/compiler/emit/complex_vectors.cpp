#include "compiler/emit/complex_vectors.hpp"

#include "compiler/emit/elementary.hpp"
#include "compiler/emit/lanes.hpp"
#include "compiler/emit/real.hpp"

#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/TypeUtilities.h>

#include <algorithm>

namespace spardial::compiler {
namespace {

// Lane k of the result is lane source(k) of a and then b.
template <class Source> Val pick_lanes(Val a, Val b, int lanes, const Source& source) {
  std::vector<std::int64_t> positions(lanes);
  for (int lane = 0; lane < lanes; ++lane) {
    positions[lane] = source(lane);
  }
  return a.emitter().shuffle(a, b, positions);
}

// The real part is number 0, and the imaginary part number 1.
Val part_of(Val z, int which) {
  if (z.lanes() > 1) {
    return pick_lanes(z.parts(), z.parts(), z.lanes(), [&](int k) { return (2 * k) + which; });
  }
  mlir::ImplicitLocOpBuilder& b = z.emitter().builder();
  return {z.emitter(), which == 0 ? b.createOrFold<mlir::complex::ReOp>(z.get())
                                  : b.createOrFold<mlir::complex::ImOp>(z.get())};
}

// (a + b i) w = a w + b (i w). Either operand may be the scalar, whose parts need no shuffles.
Val multiply_complex(Val z, Val w) {
  if (w.lanes() == 1) {
    std::swap(z, w);
  }
  const int parts = 2 * w.lanes();
  const auto spread = [&](int which) {
    return z.lanes() == 1
               ? z.emitter().broadcast(part_of(z, which), parts)
               : pick_lanes(z.parts(), z.parts(), parts, [&](int k) { return (k & ~1) + which; });
  };
  const Real straight = Real(spread(0)) * w.parts();
  const Real crossed = Real(spread(1)) * exchange_lanes(w.parts(), 1);
  const Val differences = (straight - crossed).value();
  const Val sums = (straight + crossed).value();
  return pick_lanes(differences, sums, parts, [&](int k) { return k + (k % 2 * parts); })
      .as_complex();
}

// As MLIR lowers complex.abs: scaled by the greater part, so that no square overflows.
Val complex_magnitude(Val z, ElementType real) {
  Emitter& e = z.emitter();
  const Val positive = magnitude(z.parts()).value().as_complex();
  const Vals both{part_of(positive, 0), part_of(positive, 1)};
  const Real greater = e.call(Function::max, real, both);
  const Real lesser = e.call(Function::min, real, both);
  const Real ratio = lesser / greater;
  const Real result = greater * e.call(Function::sqrt, real, {((ratio * ratio) + 1).value()});
  return choose(is_nan(result), lesser, result).value();
}

// A complex float that was just loaded, read again as one word. LLVM would move its parts apart.
Val as_loaded_word(Val scalar) {
  auto load = scalar.get().getDefiningOp<mlir::memref::LoadOp>();
  Emitter& e = scalar.emitter();
  if (!load || load.getIndices().size() != 1 || load.getType() != e.type(ElementType::c64)) {
    return {};
  }
  const mlir::OpBuilder::InsertionGuard guard(e.builder());
  e.builder().setInsertionPoint(load);
  const Val parts = buffer_of_parts({e, load.getMemRef()});
  return e.reinterpret(e.load(parts, Val(e, load.getIndices()[0]) * 2, 2), ElementType::f64);
}

} // namespace

bool has_complex_type(Val value) {
  return mlir::isa<mlir::ComplexType>(mlir::getElementTypeOrSelf(value.get()));
}

// Both memrefs become the same structure in LLVM, where the cast vanishes.
Val buffer_of_parts(Val buffer) {
  const auto element = mlir::cast<mlir::ComplexType>(mlir::getElementTypeOrSelf(buffer.get()));
  const mlir::Type type =
      mlir::MemRefType::get({mlir::ShapedType::kDynamic}, element.getElementType());
  Emitter& e = buffer.emitter();
  return {e,
          mlir::UnrealizedConversionCastOp::create(e.builder(), type, buffer.get()).getResult(0)};
}

Val for_both_parts(Val condition) {
  if (!condition) {
    return condition;
  }
  Emitter& e = condition.emitter();
  if (auto first = condition.get().getDefiningOp<mlir::vector::CreateMaskOp>()) {
    return e.first_lanes(Val(e, first.getOperand(0)) * 2, 2 * condition.lanes());
  }
  return pick_lanes(condition, condition, 2 * condition.lanes(), [](int k) { return k / 2; });
}

Val interleave_parts(Val real, Val imag) {
  const int lanes = real.lanes();
  return pick_lanes(real, imag, 2 * lanes, [&](int k) { return (k / 2) + (k % 2 * lanes); })
      .as_complex();
}

Val complex_from_lanes(const Vals& scalars) {
  Emitter& e = scalars[0].emitter();
  Vals pieces;
  for (const Val scalar : scalars) {
    if (const Val word = as_loaded_word(scalar)) {
      pieces.push_back(word);
    }
  }
  if (pieces.size() == scalars.size()) {
    return e.reinterpret(e.from_lanes(pieces), ElementType::f32).as_complex();
  }
  pieces.clear();
  for (const Val scalar : scalars) {
    pieces.insert(pieces.end(), {part_of(scalar, 0), part_of(scalar, 1)});
  }
  return e.from_lanes(pieces).as_complex();
}

Val complex_lane(Val vector, int position) {
  Emitter& e = vector.emitter();
  const mlir::Value real = e.lane(vector.parts(), 2 * position).get();
  const mlir::Value imag = e.lane(vector.parts(), (2 * position) + 1).get();
  const auto type = mlir::ComplexType::get(real.getType());
  return {e, mlir::complex::CreateOp::create(e.builder(), type, real, imag)};
}

Val call_on_parts(Function function, Val z) {
  const ComplexParts parts{part_of(z, 0), part_of(z, 1)};
  const auto [real, imag] =
      function == Function::sqrt ? emit_complex_root(parts) : emit_complex_exponential(parts);
  if (z.lanes() > 1) {
    return interleave_parts(real.value(), imag.value());
  }
  return {z.emitter(), mlir::complex::CreateOp::create(z.emitter().builder(), z.get().getType(),
                                                       real.value().get(), imag.value().get())};
}

Val call_on_complex_vectors(Function function, ElementType type, Vals operands) {
  if (function == Function::multiply) {
    return multiply_complex(operands[0], operands[1]);
  }
  Emitter& e = operands[0].emitter();
  const ElementType real = detail::real_type(type);
  const int lanes = std::ranges::max(operands, {}, &Val::lanes).lanes();
  Vals parts;
  for (Val& operand : operands) {
    operand = e.broadcast(operand, lanes);
    parts.push_back(operand.parts());
  }
  switch (function) {
  case Function::add:
  case Function::saturating_add:
  case Function::subtract:
  case Function::negate:
    return e.call(function, real, parts).as_complex();
  case Function::real:
  case Function::imag:
    return part_of(operands[0], function == Function::real ? 0 : 1);
  case Function::conj:
    return pick_lanes(parts[0], e.call(Function::negate, real, parts), 2 * lanes,
                      [&](int k) { return k + (k % 2 * 2 * lanes); })
        .as_complex();
  case Function::sqrt:
  case Function::exp:
    return call_on_parts(function, operands[0]);
  case Function::abs:
    return complex_magnitude(operands[0], real);
  case Function::equal:
  case Function::not_equal: {
    const Val answers = e.call(function, real, parts).as_complex();
    return e.call(function == Function::equal ? Function::logical_and : Function::logical_or,
                  ElementType::boolean, {part_of(answers, 0), part_of(answers, 1)});
  }
  default:
    return lane_by_lane(operands,
                        [&](const Vals& scalars) { return e.call(function, type, scalars); });
  }
}

} // namespace spardial::compiler
