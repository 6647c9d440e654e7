#include "compiler/emit/elementary.hpp"
#include "compiler/emit/lanes.hpp"
#include "compiler/emit/long_sums.hpp"

#include <array>
#include <numbers>

namespace spardial::compiler {
namespace {

// (sin(r) / r - 1) / r^2, as a function of r^2 in [0, 0.63].
constexpr std::array sine_single{-0x1.9aace0p-13, 0x1.110bf2p-7, -0x1.555552p-3};
constexpr std::array sine_double{0x1.5dfa4399a5f77p-33, -0x1.ae5fdbc5929d5p-26,
                                 0x1.71de3768b91acp-19, -0x1.a01a019e5ff52p-13,
                                 0x1.1111111110b1ap-7,  -0x1.5555555555554p-3};

// (cos(r) - 1) / r^2, as a function of r^2 in [0, 0.63].
constexpr std::array cosine_single{0x1.9a5072p-16, -0x1.6c0da8p-10, 0x1.55554cp-5, -0.5};
constexpr std::array cosine_double{-0x1.8fe62fc7d02cdp-37,
                                   0x1.1eea5d78590eap-29,
                                   -0x1.27e4f8b9b02a2p-22,
                                   0x1.a01a019daf354p-16,
                                   -0x1.6c16c16c15bd9p-10,
                                   0x1.5555555555550p-5,
                                   -0.5};

struct QuarterTurn {
  /// pi / 2. Each part is what the parts before it leave, rounded.
  std::array<double, 3> parts;
  /// Up to here the parts suffice even for the arguments that are nearest to a multiple.
  double max_argument;
};

constexpr QuarterTurn quarter_single{{0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50}, 0x1p17};
constexpr QuarterTurn quarter_double{
    {0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110}, 0x1p36};

// |x| = n pi / 2 + r. The lowest two bits of n choose among sin r, cos r and their negatives.
Real sine_or_cosine(const Real& x, Function function) {
  const QuarterTurn& quarter = x.is_single() ? quarter_single : quarter_double;
  const Real a = magnitude(x);
  const Real rounded = fused(a, 2 * std::numbers::inv_pi, rounder_for(x));
  const Real n = rounded - rounder_for(x);
  const Real first = fused(n, -quarter.parts[0], a); // This is exact.
  const TwoReals second = exact_product(n, -quarter.parts[1]);
  const auto [r, lost] = exact_sum(first, second.head);
  const Real tail = lost + fused(n, -quarter.parts[2], second.tail);

  const Real z = r * r;
  const Real odd = x.is_single() ? polynomial(z, sine_single) : polynomial(z, sine_double);
  const Real even = x.is_single() ? polynomial(z, cosine_single) : polynomial(z, cosine_double);
  const Real sine = r + fused(r * z, odd, tail);
  const Real cosine = fused(z, even, 1);

  const Val turns = rounded.bits();
  const Val quadrant = function == Function::cos ? turns + number_like(turns, 1) : turns;
  const Val is_odd = (quadrant << x.sign_position()) < number_like(turns, 0);
  Val sign = quadrant << (x.sign_position() - 1);
  if (function == Function::sin) {
    sign = sign ^ x.bits();
  }
  const Val sign_bit = number_like(turns, 1) << x.sign_position();
  const Real result = Real::from_bits(choose(is_odd, cosine, sine).bits() ^ (sign & sign_bit));

  // The other lanes keep their results, so that no value depends on its neighbours.
  Emitter& e = x.emitter();
  const Val is_huge = quarter.max_argument < a;
  const auto from_libm = [&] {
    const auto call = [&](const Vals& scalars) { return e.call(function, x.type(), scalars); };
    return Vals{e.select(is_huge, lane_by_lane({x.value()}, call), result.value())};
  };
  const Val has_huge = is_huge.lanes() == 1 ? is_huge : e.index(0) < lane_bits(is_huge);
  return e.branch(rarely(has_huge), from_libm, [&] { return Vals{result.value()}; })[0];
}

} // namespace

Real emit_sine(const Real& x) { return sine_or_cosine(x, Function::sin); }
Real emit_cosine(const Real& x) { return sine_or_cosine(x, Function::cos); }

} // namespace spardial::compiler
