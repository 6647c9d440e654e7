#include "compiler/emit/elementary.hpp"
#include "compiler/emit/lanes.hpp"

#include <limits>

namespace spardial::compiler {
namespace {

constexpr double endless = std::numeric_limits<double>::infinity();

Real call_on(Function function, const Real& x) {
  return x.emitter().call(function, x.type(), {x.value()});
}

} // namespace

// With t = sqrt((|z| + |x|) / 2), the parts are t and |y| / 2t, so nothing cancels.
ComplexParts emit_complex_root(const ComplexParts& z) {
  const Real x = magnitude(z.real);
  const Real y = magnitude(z.imag);
  // The squares must neither overflow nor vanish. The scale is a square, whose root is exact.
  const double root = x.is_single() ? 0x1p43 : 0x1p300;
  const double limit = x.is_single() ? 0x1p50 : 0x1p480;
  const Val is_large = limit < x + y;
  const Val is_small = x + y < 1 / limit;
  const auto pick = [&](double if_large, double if_small) {
    return choose(is_large, Real(if_large).like(x), choose(is_small, Real(if_small).like(x), 1));
  };
  const Real scale = pick(1 / (root * root), root * root);
  const Real a = x * scale;
  const Real b = y * scale;
  const Real length = call_on(Function::sqrt, fused(a, a, b * b));
  const Real computed = call_on(Function::sqrt, (length + a) * 0.5) * pick(root, 1 / root);
  const Real greater = choose((x == endless) | (y == endless), endless, computed);
  const Real lesser =
      choose((y == 0) | (y == endless), choose(is_nan(greater), greater, y), y / (greater * 2));
  const Val is_left = z.real < 0;
  return {choose(is_left, lesser, greater), with_sign_of(choose(is_left, greater, lesser), z.imag)};
}

ComplexParts emit_complex_exponential(const ComplexParts& z) {
  // The parts may be finite where exp(x) is not.
  const Val is_large = (z.real.is_single() ? 80 : 700) < z.real;
  const Real length = call_on(Function::exp, choose(is_large, z.real * 0.5, z.real));
  const Real rest = choose(is_large, length, 1);
  const Real real = length * call_on(Function::cos, z.imag) * rest;
  const Real imag = length * call_on(Function::sin, z.imag) * rest;
  // An infinite x decides the length, even where y has no angle.
  const Val has_no_angle = (magnitude(z.real) == endless) & is_nan(z.imag * 0);
  return {choose(has_no_angle, length, real),
          choose(z.imag == 0, z.imag, choose(has_no_angle, length * 0, imag))};
}

} // namespace spardial::compiler
