// The emitter's arithmetic: conversions and scalar functions, for every element type.
#include "compiler/emit/emitter.hpp"

#include "compiler/emit/complex_vectors.hpp"
#include "compiler/emit/exponential.hpp"
#include "compiler/emit/half_bits.hpp"
#include "compiler/emit/symbols.hpp"
#include "ir/kernel_image.hpp"
#include "support/element_types.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/IR/TypeUtilities.h>

#include <algorithm>
#include <cmath>

namespace spardial::compiler {
namespace {

namespace arith = mlir::arith;
namespace complex = mlir::complex;
namespace math = mlir::math;

using Builder = mlir::ImplicitLocOpBuilder;
using detail::is_complex;
using detail::is_integer;
using detail::is_unsigned;
using mlir::Value;

mlir::Type like(Value shape, mlir::Type scalar) {
  auto vector = mlir::dyn_cast<mlir::VectorType>(shape.getType());
  return vector ? vector.clone(scalar) : scalar;
}

Value integer_like(Builder& b, Value shape, std::int64_t value) {
  const auto scalar = b.getIntegerAttr(mlir::getElementTypeOrSelf(shape.getType()), value);
  if (const auto vector = mlir::dyn_cast<mlir::VectorType>(shape.getType())) {
    return arith::ConstantOp::create(b,
                                     mlir::DenseElementsAttr::get(vector, mlir::Attribute(scalar)));
  }
  return arith::ConstantOp::create(b, scalar);
}

Val call_runtime(Emitter& e, const char* name, Val input, ElementType result) {
  Vals lanes;
  for (int lane = 0; lane < input.lanes(); ++lane) {
    const Value argument = e.lane(input, lane).get();
    lanes.emplace_back(e, call_external(e.builder(), name, argument, e.type(result)).getResult(0));
  }
  return e.from_lanes(lanes);
}

Val widen_half(Emitter& e, Val half, ElementType from) {
  Builder& b = e.builder();
  const mlir::Type single = like(half.get(), b.getF32Type());
  if (from == ElementType::f16 && e.target().converts_halves) {
    const Value typed = arith::BitcastOp::create(b, like(half.get(), b.getF16Type()), half.get());
    return {e, arith::ExtFOp::create(b, single, typed)};
  }
  const Val bits = e.convert(half, ElementType::u16, ElementType::u32);
  if (from == ElementType::f16) {
    return e.target().team > 0
               ? half_from_bits(e, bits)
               : call_runtime(e, detail::half_to_float_symbol, bits, ElementType::f32);
  }
  const Value shifted = arith::ShLIOp::create(b, bits.get(), integer_like(b, bits.get(), 16));
  return {e, arith::BitcastOp::create(b, single, shifted)};
}

Val narrow_to_half(Emitter& e, Val single, ElementType to) {
  Builder& b = e.builder();
  const Value x = single.get();
  if (to == ElementType::f16 && e.target().converts_halves) {
    const Value half = arith::TruncFOp::create(b, like(x, b.getF16Type()), x);
    return {e, arith::BitcastOp::create(b, like(x, b.getI16Type()), half)};
  }
  if (to == ElementType::f16) {
    const Val bits = e.target().team > 0
                         ? half_to_bits(e, single)
                         : call_runtime(e, detail::float_to_half_symbol, single, ElementType::u32);
    return e.convert(bits, ElementType::u32, ElementType::u16);
  }
  // To nearest, ties to even, as BFloat16's constructor does.
  const Value bits = arith::BitcastOp::create(b, like(x, b.getI32Type()), x);
  const auto number = [&](std::int64_t value) { return integer_like(b, bits, value); };
  const Value odd =
      arith::AndIOp::create(b, arith::ShRUIOp::create(b, bits, number(16)), number(1));
  const Value rounded =
      arith::AddIOp::create(b, arith::AddIOp::create(b, bits, number(0x7FFF)), odd);
  const Value is_nan = arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, x, x);
  const Value quiet = arith::OrIOp::create(b, bits, number(0x40'0000));
  const Value chosen = arith::SelectOp::create(b, is_nan, quiet, rounded);
  return e.convert({e, arith::ShRUIOp::create(b, chosen, number(16))}, ElementType::u32,
                   ElementType::u16);
}

// Division must not trap: by 0 it gives 0, and the least integer by -1 wraps.
Value divide_integers(Builder& b, Value x, Value y, bool is_signed) {
  const auto equals = [&](std::int64_t value) -> Value {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, y, integer_like(b, y, value));
  };
  const Value special = is_signed ? arith::OrIOp::create(b, equals(0), equals(-1)) : equals(0);
  const Value divisor = arith::SelectOp::create(b, special, integer_like(b, y, 1), y);
  const Value quotient = is_signed ? Value(arith::DivSIOp::create(b, x, divisor))
                                   : Value(arith::DivUIOp::create(b, x, divisor));
  return arith::SelectOp::create(b, special, arith::MulIOp::create(b, x, y), quotient);
}

// A sum has wrapped if it lies on the wrong side of x.
Value add_saturating(Builder& b, Value x, Value y, bool is_signed) {
  using enum arith::CmpIPredicate;
  const Value sum = arith::AddIOp::create(b, x, y);
  const Value fell = arith::CmpIOp::create(b, is_signed ? slt : ult, sum, x);
  if (!is_signed) {
    return arith::SelectOp::create(b, fell, integer_like(b, x, -1), sum);
  }
  const std::int64_t max_value =
      llvm::maxIntN(mlir::getElementTypeOrSelf(x).getIntOrFloatBitWidth());
  const Value descends = arith::CmpIOp::create(b, slt, y, integer_like(b, y, 0));
  const Value downwards = arith::SelectOp::create(b, fell, sum, integer_like(b, x, -max_value - 1));
  const Value upwards = arith::SelectOp::create(b, fell, integer_like(b, x, max_value), sum);
  return arith::SelectOp::create(b, descends, downwards, upwards);
}

Value call_on_integers(Builder& b, Function function, Value x, Value y, bool is_signed) {
  using enum arith::CmpIPredicate;
  const auto compare = [&](arith::CmpIPredicate how) {
    return arith::CmpIOp::create(b, how, x, y);
  };
  switch (function) {
  case Function::add:
    return arith::AddIOp::create(b, x, y);
  case Function::saturating_add:
    return add_saturating(b, x, y, is_signed);
  case Function::subtract:
    return arith::SubIOp::create(b, x, y);
  case Function::multiply:
    return arith::MulIOp::create(b, x, y);
  case Function::divide:
    return divide_integers(b, x, y, is_signed);
  case Function::negate:
    return arith::SubIOp::create(b, integer_like(b, x, 0), x);
  case Function::min:
    return arith::SelectOp::create(b, compare(is_signed ? slt : ult), x, y);
  case Function::max:
    return arith::SelectOp::create(b, compare(is_signed ? slt : ult), y, x);
  case Function::abs:
    return is_signed ? math::AbsIOp::create(b, x) : x;
  case Function::less:
    return compare(is_signed ? slt : ult);
  case Function::less_equal:
    return compare(is_signed ? sle : ule);
  case Function::equal:
    return compare(eq);
  case Function::not_equal:
    return compare(ne);
  case Function::logical_and:
    return arith::AndIOp::create(b, x, y);
  case Function::logical_or:
    return arith::OrIOp::create(b, x, y);
  default:
    return {};
  }
}

// The functions that real and complex numbers share, each as the operation for either.
template <class Real, class Complex, class... Operands>
Value either(Builder& b, Value x, Operands... y) {
  if (mlir::isa<mlir::ComplexType>(x.getType())) {
    return Complex::create(b, x, y...);
  }
  return Real::create(b, x, y...);
}

Value call_on_floats(Builder& b, Function function, Value x, Value y) {
  using enum arith::CmpFPredicate;
  const bool is_real = !mlir::isa<mlir::ComplexType>(x.getType());
  switch (function) {
  case Function::add:
  case Function::saturating_add:
    return either<arith::AddFOp, complex::AddOp>(b, x, y);
  case Function::subtract:
    return either<arith::SubFOp, complex::SubOp>(b, x, y);
  case Function::multiply:
    return either<arith::MulFOp, complex::MulOp>(b, x, y);
  case Function::divide:
    return either<arith::DivFOp, complex::DivOp>(b, x, y);
  case Function::pow:
    return either<math::PowFOp, complex::PowOp>(b, x, y);
  case Function::negate:
    return either<arith::NegFOp, complex::NegOp>(b, x);
  case Function::sqrt:
    return either<math::SqrtOp, complex::SqrtOp>(b, x);
  case Function::exp:
    return either<math::ExpOp, complex::ExpOp>(b, x);
  case Function::log:
    return either<math::LogOp, complex::LogOp>(b, x);
  case Function::tanh:
    return either<math::TanhOp, complex::TanhOp>(b, x);
  case Function::sin:
    return either<math::SinOp, complex::SinOp>(b, x);
  case Function::cos:
    return either<math::CosOp, complex::CosOp>(b, x);
  case Function::abs:
    return either<math::AbsFOp, complex::AbsOp>(b, x);
  case Function::real:
    return complex::ReOp::create(b, x);
  case Function::imag:
    return complex::ImOp::create(b, x);
  case Function::conj:
    return complex::ConjOp::create(b, x);
  case Function::min:
    return arith::MinimumFOp::create(b, x, y);
  case Function::max:
    return arith::MaximumFOp::create(b, x, y);
  case Function::less:
    return arith::CmpFOp::create(b, OLT, x, y);
  case Function::less_equal:
    return arith::CmpFOp::create(b, OLE, x, y);
  case Function::equal:
    return is_real ? Value(arith::CmpFOp::create(b, OEQ, x, y)) : complex::EqualOp::create(b, x, y);
  case Function::not_equal:
    return is_real ? Value(arith::CmpFOp::create(b, UNE, x, y))
                   : complex::NotEqualOp::create(b, x, y);
  default:
    return {};
  }
}

Value compute(Builder& b, Function function, ElementType type, Value x, Value y) {
  return is_integer(type) ? call_on_integers(b, function, x, y, !is_unsigned(type))
                          : call_on_floats(b, function, x, y);
}

Value convert_real(Builder& b, Value x, ElementType from, ElementType to, mlir::Type type) {
  if (x.getType() == type) {
    return x;
  }
  if (is_integer(from) && !is_integer(to)) {
    return is_unsigned(from) ? Value(arith::UIToFPOp::create(b, type, x))
                             : arith::SIToFPOp::create(b, type, x);
  }
  if (!is_integer(from) && is_integer(to)) {
    return is_unsigned(to) ? Value(arith::FPToUIOp::create(b, type, x))
                           : arith::FPToSIOp::create(b, type, x);
  }
  if (detail::size_of(to) < detail::size_of(from)) {
    return is_integer(to) ? Value(arith::TruncIOp::create(b, type, x))
                          : arith::TruncFOp::create(b, type, x);
  }
  if (!is_integer(to)) {
    return arith::ExtFOp::create(b, type, x);
  }
  return is_unsigned(from) ? Value(arith::ExtUIOp::create(b, type, x))
                           : arith::ExtSIOp::create(b, type, x);
}

} // namespace

Val Emitter::constant(double value, ElementType element) {
  if (detail::is_half(element)) {
    const auto single = static_cast<float>(value);
    return constant(element == ElementType::f16 ? Float16(single).bits : BFloat16(single).bits,
                    ElementType::u16);
  }
  const mlir::Type scalar = type(detail::real_type(element));
  if (is_complex(element)) {
    const auto parts = builder_.getArrayAttr(
        {builder_.getFloatAttr(scalar, value), builder_.getFloatAttr(scalar, 0)});
    return wrap(complex::ConstantOp::create(builder_, type(element), parts));
  }
  if (!is_integer(element)) {
    return wrap(arith::ConstantOp::create(builder_, builder_.getFloatAttr(scalar, value)));
  }
  llvm::APSInt whole(scalar.getIntOrFloatBitWidth(), is_unsigned(element));
  bool exact = false; // The conversion saturates, which turns an infinity into the type's limit.
  llvm::APFloat(value).convertToInteger(whole, llvm::APFloat::rmTowardZero, &exact);
  return wrap(arith::ConstantOp::create(builder_, builder_.getIntegerAttr(scalar, whole)));
}

Val Emitter::is_true(Val value, ElementType element) {
  if (detail::is_half(element)) {
    return is_true(widen_half(*this, value, element), ElementType::f32);
  }
  if (value.is_complex_vector()) {
    return is_true(call(Function::not_equal, element, {value, constant(0, element)}),
                   ElementType::boolean);
  }
  const Val zero = broadcast(constant(0, element), value.lanes());
  return wrap(compute(builder_, Function::not_equal, element, value.get(), zero.get()));
}

Val Emitter::convert(Val value, ElementType from, ElementType to) {
  if (from == to) {
    return value;
  }
  if (to == ElementType::boolean) {
    return wrap(
        arith::ExtUIOp::create(builder_, type(to, value.lanes()), is_true(value, from).get()));
  }
  if (detail::is_half(from)) {
    return convert(widen_half(*this, value, from), ElementType::f32, to);
  }
  if (detail::is_half(to)) {
    return narrow_to_half(*this, convert(value, from, ElementType::f32), to);
  }
  if (!is_complex(from) && !is_complex(to)) {
    return wrap(convert_real(builder_, value.get(), from, to, type(to, value.lanes())));
  }
  const auto part = [&](Function which) {
    return convert(call(which, from, {value}), detail::real_type(from), detail::real_type(to));
  };
  if (!is_complex(to)) {
    return part(Function::real);
  }
  if (value.is_complex_vector()) {
    return convert(value.parts(), detail::real_type(from), detail::real_type(to)).as_complex();
  }
  if (value.lanes() > 1) {
    const Val real = part(Function::real);
    return interleave_parts(real, broadcast(part(Function::imag), value.lanes()));
  }
  return wrap(complex::CreateOp::create(builder_, type(to), part(Function::real).get(),
                                        part(Function::imag).get()));
}

Val Emitter::call(Function function, ElementType computed, Vals operands) {
  if (function == Function::select) {
    return select(operands[0], operands[1], operands[2]);
  }
  if (std::ranges::any_of(operands, &Val::is_complex_vector)) {
    return call_on_complex_vectors(function, computed, std::move(operands));
  }
  match_lanes(operands);
  if (function >= Function::real && function <= Function::conj && !is_complex(computed)) {
    return function == Function::imag ? constant(0, computed) : operands[0];
  }
  if (function == Function::exp &&
      (computed == ElementType::f32 || (computed == ElementType::f64 && target_.team > 0))) {
    return emit_exponential(*this, operands[0], computed);
  }
  const Value result =
      compute(builder_, function, computed, operands[0].get(), operands.back().get());
  if (function == Function::pow && is_complex(computed)) {
    // MLIR makes 0 to a power NaN, unless the exponent is real.
    const ElementType real = detail::real_type(computed);
    const Val zero = constant(0, computed);
    const Val is_positive = call(
        Function::less, real, {constant(0, real), call(Function::real, computed, {operands[1]})});
    const Val vanishes = call(Function::logical_and, ElementType::boolean,
                              {call(Function::equal, computed, {operands[0], zero}), is_positive});
    return select(is_true(vanishes, ElementType::boolean), zero, wrap(result));
  }
  if (function >= Function::less && function <= Function::not_equal) {
    return wrap(arith::ExtUIOp::create(builder_, like(result, builder_.getI8Type()), result));
  }
  return wrap(result);
}

Val Emitter::multiply_add(Val a, Val b, Val c, ElementType element) {
  if (!target_.has_fma || is_integer(element) || is_complex(element)) {
    return call(Function::add, element, {c, call(Function::multiply, element, {a, b})});
  }
  Vals all{a, b, c};
  match_lanes(all);
  return wrap(math::FmaOp::create(builder_, all[0].get(), all[1].get(), all[2].get()));
}

} // namespace spardial::compiler
