// Floating-point values with operators, so that a numerical formula reads as it would in C. Each
// operator is one rounded operation, on a scalar or on each lane.
#pragma once

#include "compiler/emit/emitter.hpp"

#include <span>

namespace spardial::compiler {

/// An f32 or f64 scalar or vector, or a number, which takes the type of the operand beside it.
class Real {
public:
  Real(Val value) : value_(value) {}       // NOLINT(*-explicit-*)
  Real(double number) : number_(number) {} // NOLINT(*-explicit-*)

  /// Null for a number.
  [[nodiscard]] Val value() const { return value_; }
  [[nodiscard]] Emitter& emitter() const { return value_.emitter(); }
  [[nodiscard]] ElementType type() const;
  [[nodiscard]] bool is_single() const { return type() == ElementType::f32; }
  [[nodiscard]] int fraction_bits() const { return is_single() ? 23 : 52; }
  [[nodiscard]] int exponent_bias() const { return is_single() ? 127 : 1023; }
  [[nodiscard]] int sign_position() const { return is_single() ? 31 : 63; }

  /// A number in the type and lanes of `model`, and any other value as it is.
  [[nodiscard]] Val like(const Real& model) const;

  /// The value's bits as integers, and back.
  [[nodiscard]] Val bits() const;
  static Real from_bits(Val bits);

private:
  Val value_;
  double number_ = 0;
};

Real operator+(const Real& a, const Real& b);
Real operator-(const Real& a, const Real& b);
Real operator*(const Real& a, const Real& b);
Real operator/(const Real& a, const Real& b);
Real operator-(const Real& a);

/// Conditions. As in C, only != holds for a NaN.
Val operator<(const Real& a, const Real& b);
Val operator==(const Real& a, const Real& b);
Val operator!=(const Real& a, const Real& b);
Val is_nan(const Real& a);

Real choose(Val condition, const Real& then, const Real& otherwise);
Real magnitude(const Real& a);
Real with_sign_of(const Real& a, const Real& sign);
Real whole_part(const Real& a);

/// a * b + c, rounded once where the target can.
Real fused(const Real& a, const Real& b, const Real& c);

/// The coefficient of the highest power comes first.
Real polynomial(const Real& x, std::span<const double> coefficients);

/// Adding this to a value rounds it to a whole number, and leaves that in the lowest bits.
inline double rounder_for(const Real& a) { return a.is_single() ? 0x1.8p23 : 0x1.8p52; }

/// A number with twice the digits: a rounded value, and what the rounding lost.
struct TwoReals {
  Real head;
  Real tail;
};

/// Exact if a is a multiple of b's last place, as it is if |a| >= |b|.
TwoReals exact_sum(const Real& a, const Real& b);

/// Exact on a target with FMA.
TwoReals exact_product(const Real& a, const Real& b);

} // namespace spardial::compiler
