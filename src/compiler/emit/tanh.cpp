#include "compiler/emit/elementary.hpp"
#include "compiler/emit/exponential.hpp"

#include <array>

namespace spardial::compiler {
namespace {

// Below this, the formula with the exponential would cancel.
constexpr double tanh_series_end = 0.625;

// (tanh(x) / x - 1) / x^2, as a function of x^2 in [0, 0.391].
constexpr std::array tanh_single{-0x1.8f6b1ep-8, 0x1.57fe94p-6, -0x1.b924eap-5, 0x1.110e1ap-3,
                                 -0x1.555552p-2};
constexpr std::array tanh_double{
    -0x1.211ac853206a5p-16, 0x1.4dc39e5694cc0p-14, -0x1.e3eedaf95cd77p-13, 0x1.33fb64985f13fp-11,
    -0x1.7d800244f706bp-10, 0x1.d6d17cab2cbdap-9,  -0x1.226e290e8fa1cp-7,  0x1.664f483678b17p-6,
    -0x1.ba1ba1b928696p-5,  0x1.1111111110797p-3,  -0x1.5555555555553p-2};

} // namespace

Real emit_tanh(const Real& x) {
  const Real a = magnitude(x);
  const Real z = a * a;
  const Real series = x.is_single() ? polynomial(z, tanh_single) : polynomial(z, tanh_double);
  const Real near_zero = fused(a * z, series, a);
  const Real power = emit_exponential(x.emitter(), (a + a).value(), x.type());
  return with_sign_of(choose(a < tanh_series_end, near_zero, 1 - (2 / (power + 1))), x);
}

} // namespace spardial::compiler
