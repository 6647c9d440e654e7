// Scalar arithmetic in any element type, with a bound on how far a right answer may stray.
#pragma once

#include <spardial/detail/function.hpp>

#include <complex>
#include <cstddef>
#include <exception>
#include <limits>

namespace random_test {

using spardial::detail::ElementType;
using spardial::detail::Function;

using Real = long double;
using Complex = std::complex<Real>;

static_assert(std::numeric_limits<Real>::digits >= 64, "a Real must hold any 64-bit integer");

inline constexpr Real infinity = std::numeric_limits<Real>::infinity();
inline constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();

struct Number {
  Complex value;
  /// 0 where every order of evaluation gives exactly `value`.
  Real error = 0;
  /// What the value would be had no terms cancelled. Rounding errors are relative to this.
  Real magnitude = 0;
};

/// The specification allows more than one outcome, as when a rounded value is compared with its
/// neighbour. The generator then draws other data.
struct Undecided : std::exception {};

Number exactly(Complex value);
bool is_finite(const Number& number);

/// Throws Undecided where rounding would settle it.
bool is_zero(const Number& number);

/// Whether `actual` is a right answer. NaN equals NaN, and -0 equals 0.
bool admits(const Number& expected, Complex actual);

/// Halves are only stored.
constexpr ElementType computed_type(ElementType type) {
  return is_half(type) ? ElementType::f32 : type;
}

Number convert(const Number& number, ElementType type);

/// Any function but select, computed in `type`, to which the operands are converted first.
Number compute(Function function, ElementType type, const Number& left, const Number& right = {});

/// Adds a term to a sum, whose error in single precision must not grow with its length.
Number accumulate(ElementType type, const Number& sum, const Number& term);

/// A value that was computed in `type` with a relative error of so many roundings.
Number after_roundings(Number number, ElementType type, Real roundings);

Real min_integer(ElementType type);
Real greatest_integer(ElementType type);

std::size_t bytes_of(ElementType type);
Complex load(ElementType type, const void* address);
void store(ElementType type, void* address, Complex value);

} // namespace random_test
