// log, pow, sin, cos and tanh of f32 and f64 as plain arithmetic for the CPU. Each is within 2
// units in the last place, treats infinities, NaNs and zeros as C does, and has the same bits in a
// scalar as in any lane.
//
// The polynomials interpolate at Chebyshev's nodes. Beside each table stand the function f and the
// interval from which mpmath.chebyfit(f, interval, length) gives it, at 60 digits.
#pragma once

#include "compiler/emit/real.hpp"

namespace spardial::compiler {

/// x = 2^exponent * (1 + fraction), where sqrt(1/2) <= 1 + fraction < sqrt(2).
struct SplitReal {
  Real exponent;
  Real fraction;
};

/// Exact for a positive finite x, also a subnormal one. Any other gives finite parts.
SplitReal split_exponent(const Real& x);

Real emit_logarithm(const Real& x);
Real emit_tanh(const Real& x);

/// These three need FMA. The sine and cosine of a huge argument are left to libm.
Real emit_power(const Real& x, const Real& y);
Real emit_sine(const Real& x);
Real emit_cosine(const Real& x);

struct ComplexParts {
  Real real;
  Real imag;
};

/// These two are made of real functions, which are yet to be expanded.
ComplexParts emit_complex_root(const ComplexParts& z);
ComplexParts emit_complex_exponential(const ComplexParts& z);

} // namespace spardial::compiler
