#include "compiler/emit/elementary.hpp"
#include "compiler/emit/exponential.hpp"
#include "compiler/emit/lanes.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

namespace spardial::compiler {
namespace {

// (2 atanh(s) / s - 2) / s^2, as a function of s^2 in [0, 0.0295].
constexpr std::array log_single{0x1.2eebdap-2, 0x1.997c10p-2, 0x1.55555cp-1};
constexpr std::array log_double{0x1.2b6776a1bf0c9p-3, 0x1.39fd25d62ab21p-3, 0x1.7462be245eae3p-3,
                                0x1.c71c62c42db89p-3, 0x1.2492492e0b70cp-2, 0x1.99999999951f5p-2,
                                0x1.5555555555558p-1};

} // namespace

SplitReal split_exponent(const Real& x) {
  const int digits = x.fraction_bits();
  const double unit = std::ldexp(1, digits);
  const Val is_subnormal = x < std::ldexp(1, 1 - x.exponent_bias());
  const Val bits = choose(is_subnormal, x * unit, x).bits();

  const auto bits_of = [&](double number) -> std::int64_t {
    return x.is_single() ? std::bit_cast<std::int32_t>(static_cast<float>(number))
                         : std::bit_cast<std::int64_t>(number);
  };
  // The addition carries into the exponent just where the significand is sqrt(2) or more.
  const std::int64_t least = bits_of(std::numbers::sqrt2 / 2);
  const Val moved = bits + number_like(bits, bits_of(1) - least);
  const Val significand = (moved & ((std::int64_t{1} << digits) - 1)) + number_like(bits, least);

  // AVX2 cannot convert 64-bit integers, so the exponent becomes the low bits of a real number.
  const Real biased = Real::from_bits((moved >> digits) | number_like(bits, bits_of(unit)));
  const double bias = unit + x.exponent_bias();
  return {biased - choose(is_subnormal, Real(bias + digits).like(x), bias),
          Real::from_bits(significand) - 1};
}

// log(1 + f) = 2 atanh(s) for s = f / (2 + f). Since 2 s = f - f^2 / 2 + s f^2 / 2, the rounding of
// the quotient only reaches terms of the third order.
Real emit_logarithm(const Real& x) {
  const auto [k, f] = split_exponent(x);
  const Real s = f / (f + 2);
  const Real z = s * s;
  const Real half_square = f * 0.5 * f;
  const Real series = x.is_single() ? polynomial(z, log_single) : polynomial(z, log_double);
  const auto [most_of_ln2, rest_of_ln2] = parts_of_ln2(x.type());
  const Real small = fused(s, fused(z, series, half_square), k * rest_of_ln2);
  const Real result = fused(k, most_of_ln2, f - (half_square - small));

  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Real unless_negative = choose(x == 0, -infinity, choose(x < infinity, result, x));
  return choose(x < 0, std::numeric_limits<double>::quiet_NaN(), unless_negative);
}

} // namespace spardial::compiler
