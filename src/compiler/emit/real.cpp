#include "compiler/emit/real.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/IR/TypeUtilities.h>

namespace spardial::compiler {
namespace {

template <class Op, class... Extra> Val on_reals(const Real& a, const Real& b, Extra... extra) {
  const Val x = a.like(b);
  const Val y = b.like(a);
  return {x.emitter(), Op::create(x.emitter().builder(), extra..., x.get(), y.get())};
}

template <class Op> Val on_real(const Real& a) {
  return {a.emitter(), Op::create(a.emitter().builder(), a.value().get())};
}

} // namespace

ElementType Real::type() const {
  return mlir::getElementTypeOrSelf(value_.get()).isF32() ? ElementType::f32 : ElementType::f64;
}

Val Real::like(const Real& model) const {
  if (value_) {
    return value_;
  }
  Emitter& e = model.emitter();
  mlir::TypedAttr number = e.builder().getFloatAttr(e.type(model.type()), number_);
  if (const auto vector = mlir::dyn_cast<mlir::VectorType>(model.value_.get().getType())) {
    number = mlir::DenseElementsAttr::get(vector, mlir::Attribute(number));
  }
  return {e, mlir::arith::ConstantOp::create(e.builder(), number)};
}

Val Real::bits() const {
  return emitter().reinterpret(value_, is_single() ? ElementType::u32 : ElementType::u64);
}

Real Real::from_bits(Val bits) {
  const bool is_single = mlir::getElementTypeOrSelf(bits.get()).isInteger(32);
  return bits.emitter().reinterpret(bits, is_single ? ElementType::f32 : ElementType::f64);
}

Real operator+(const Real& a, const Real& b) { return on_reals<mlir::arith::AddFOp>(a, b); }
Real operator-(const Real& a, const Real& b) { return on_reals<mlir::arith::SubFOp>(a, b); }
Real operator*(const Real& a, const Real& b) { return on_reals<mlir::arith::MulFOp>(a, b); }
Real operator/(const Real& a, const Real& b) { return on_reals<mlir::arith::DivFOp>(a, b); }
Real operator-(const Real& a) { return on_real<mlir::arith::NegFOp>(a); }

Val operator<(const Real& a, const Real& b) {
  return on_reals<mlir::arith::CmpFOp>(a, b, mlir::arith::CmpFPredicate::OLT);
}

Val operator==(const Real& a, const Real& b) {
  return on_reals<mlir::arith::CmpFOp>(a, b, mlir::arith::CmpFPredicate::OEQ);
}

Val operator!=(const Real& a, const Real& b) {
  return on_reals<mlir::arith::CmpFOp>(a, b, mlir::arith::CmpFPredicate::UNE);
}

Val is_nan(const Real& a) {
  return on_reals<mlir::arith::CmpFOp>(a, a, mlir::arith::CmpFPredicate::UNO);
}

Real choose(Val condition, const Real& then, const Real& otherwise) {
  return on_reals<mlir::arith::SelectOp>(then, otherwise, condition.get());
}

Real magnitude(const Real& a) { return on_real<mlir::math::AbsFOp>(a); }
Real whole_part(const Real& a) { return on_real<mlir::math::TruncOp>(a); }

Real with_sign_of(const Real& a, const Real& sign) {
  return on_reals<mlir::math::CopySignOp>(a, sign);
}

Real fused(const Real& a, const Real& b, const Real& c) {
  const Real& model = a.value() ? a : b;
  return model.emitter().multiply_add(a.like(model), b.like(model), c.like(model), model.type());
}

Real polynomial(const Real& x, std::span<const double> coefficients) {
  constexpr std::size_t min_for_two_chains = 7;
  Real sum = coefficients[0];
  std::size_t next = 1;
  if (coefficients.size() >= min_for_two_chains) {
    // The odd and the even powers do not wait for each other. The last term is still added alone.
    const Real square = x * x;
    Real other = coefficients[next++];
    for (; next + 2 < coefficients.size(); next += 2) {
      sum = fused(sum, square, coefficients[next]);
      other = fused(other, square, coefficients[next + 1]);
    }
    sum = fused(sum, x, other);
  }
  for (const double coefficient : coefficients.subspan(next)) {
    sum = fused(sum, x, coefficient);
  }
  return sum;
}

TwoReals exact_sum(const Real& a, const Real& b) {
  const Real sum = a + b;
  return {sum, (a - sum) + b};
}

TwoReals exact_product(const Real& a, const Real& b) {
  const Real product = a * b;
  return {product, fused(a, b, -product)};
}

} // namespace spardial::compiler
