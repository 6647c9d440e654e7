// pow(x, y) = exp(y log |x|). The exponential magnifies the logarithm's error by up to 745, so that
// is computed with more digits. A power that the type can hold comes out exactly.
#include "compiler/emit/elementary.hpp"
#include "compiler/emit/exponential.hpp"
#include "compiler/emit/lanes.hpp"

#include <array>
#include <limits>

namespace spardial::compiler {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

// 2 atanh(s) / s / ln 2, as a function of s^2 in [0, 0.0295].
constexpr std::array log2_series{0x1.5cef535314c7dp-2, 0x1.a58d345c7fd67p-2, 0x1.2777807dc7f0ep-1,
                                 0x1.ec709d1239480p-1, 0x1.71547652bee3ap1};

// (2^r - 1) / r, for r in [-0.5, 0.5].
constexpr std::array exp2_series{0x1.4413896e1ad27p-13, 0x1.5f0890162a90ap-10,
                                 0x1.3b2a53045179ap-7,  0x1.c6af6cdbbdcc7p-5,
                                 0x1.ebfbe00e63baep-3,  0x1.62e4302fc626ep-1};

// (2 atanh(u / 2) - u - u^3 / 12) / u^5, as a function of u^2 in [0, 0.118].
constexpr std::array long_log_series{
    0x1.e0499f72e39c1p-23, 0x1.df7a2eafecf13p-21, 0x1.1118d458653bcp-18, 0x1.3b1395976d2f0p-16,
    0x1.745d177b22bcfp-14, 0x1.c71c71c6ea01fp-12, 0x1.2492492492524p-9,  0x1.999999999999ap-7};

constexpr double twelfth = 1.0 / 12;
constexpr double rest_of_twelfth = 0x1.5555555555555p-58;

// The logarithm of 0, an infinity or a NaN, and `usual` for any other magnitude.
Real log_of_extremes(const Real& a, const Real& usual) {
  return choose(a == 0, -unbounded, choose(a < unbounded, usual, a));
}

// In double precision, from which the last conversion overflows and underflows rightly.
Real single_power(const Real& a, const Real& y) {
  Emitter& e = a.emitter();
  const auto wide = [&](const Real& single) -> Real {
    return e.convert(single.value(), ElementType::f32, ElementType::f64);
  };
  const SplitReal split = split_exponent(a);
  const Real f = wide(split.fraction);
  const Real s = f / (f + 2);
  const Real k = wide(log_of_extremes(a, split.exponent));
  Real t = fused(s, polynomial(s * s, log2_series), k) * wide(y);

  constexpr double beyond_floats = 200;
  t = choose(beyond_floats < t, beyond_floats, t);
  t = choose(t < -beyond_floats, -beyond_floats, t);
  const double rounder = rounder_for(t) + t.exponent_bias();
  const Real rounded = t + rounder;
  const Real r = t - (rounded - rounder);
  const Real scale = Real::from_bits(rounded.bits() << t.fraction_bits());
  const Real power = fused(r, polynomial(r, exp2_series), 1) * scale;
  return e.convert(power.value(), ElementType::f64, ElementType::f32);
}

// To about 64 bits. log(1 + f) = u + u^3 / 12 + ... for u = 2 f / (2 + f), and only those two terms
// need more than a double.
TwoReals long_logarithm(const Real& a) {
  const auto [k, f] = split_exponent(a);
  const Real u = f / fused(f, 0.5, 1);
  const TwoReals square = exact_product(u, u);
  const TwoReals cube = exact_product(u, square.head);
  const TwoReals third = exact_product(cube.head, twelfth);
  const Real& w = square.head;

  // What the quotient lost is its remainder times 1 - u / 2. The series' slope carries that on.
  const Real remainder = fused(u, f * -0.5, f - u);
  const Real slope = polynomial(w, std::array{1.0 / 16, 1.0 / 4, 1.0});
  Real tail = fused(fused(u, square.tail, cube.tail), twelfth, third.tail);
  tail = fused(remainder * fused(u, -0.5, 1), slope, tail);

  const auto [most_of_ln2, rest_of_ln2] = parts_of_ln2(ElementType::f64);
  const TwoReals linear = exact_sum(k * most_of_ln2, u);
  const TwoReals cubic = exact_sum(linear.head, third.head);
  tail = fused(k, rest_of_ln2, tail) + (linear.tail + cubic.tail);
  const Real higher = fused(w, polynomial(w, long_log_series), rest_of_twelfth);
  return exact_sum(cubic.head, fused(cube.head, higher, tail));
}

Real double_power(const Real& a, const Real& y) {
  const TwoReals logarithm = long_logarithm(a);
  const TwoReals t = exact_product(y, log_of_extremes(a, logarithm.head));
  // Where the result is 0 or infinite, the tail may be huge or a NaN.
  constexpr double beyond_doubles = 1000;
  const Real tail = choose(magnitude(t.head) < beyond_doubles, fused(y, logarithm.tail, t.tail), 0);
  return emit_exponential(a.emitter(), t.head.value(), ElementType::f64, tail.value());
}

} // namespace

Real emit_power(const Real& x, const Real& y) {
  const Real a = magnitude(x);
  Real power = x.is_single() ? single_power(a, y) : double_power(a, y);

  const Real half = y * 0.5;
  const Val is_odd = (whole_part(y) == y) & (whole_part(half) != half);
  power = choose(is_odd, with_sign_of(power, x), power);
  const Val is_complex = (x < 0) & (a < unbounded) & (whole_part(y) != y);
  power = choose(is_complex, std::numeric_limits<double>::quiet_NaN(), power);
  return choose((y == 0) | (x == 1) | ((a == 1) & (magnitude(y) == unbounded)), 1, power);
}

} // namespace spardial::compiler
