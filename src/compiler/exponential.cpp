#include "compiler/exponential.hpp"

#include <numbers>

namespace spardial::compiler {

// exp(x) = 2^n * exp(r), where n is the whole number nearest to x / ln 2, and |r| < 0.35.
Val emit_exponential(Emitter& e, Val x) {
  using enum ElementType;
  const auto number = [&](double value) { return e.constant(value, f32); };
  const auto fused = [&](Val a, Val b, Val c) { return e.multiply_add(a, b, c, f32); };
  const auto minus = [&](Val a, Val b) { return e.call(Function::subtract, f32, {a, b}); };
  const auto is_less = [&](Val a, Val b) {
    return e.is_true(e.call(Function::less, f32, {a, b}), boolean);
  };

  // Beyond these the result is infinite or 0. A NaN passes both.
  x = e.select(is_less(number(89), x), number(89), x);
  x = e.select(is_less(x, number(-104)), number(-104), x);

  // Adding this rounds to a whole number, and leaves that in the lowest bits.
  const Val rounder = number(0x1.8p23);
  const Val rounded = fused(x, number(std::numbers::log2e), rounder);
  const Val n = minus(rounded, rounder);

  // The first part has so few bits that its product with n is exact.
  constexpr double most_of_ln2 = 0x1.62ep-1;
  const Val r =
      fused(n, number(most_of_ln2 - std::numbers::ln2), fused(n, number(-most_of_ln2), x));

  // Taylor's series, whose next term is below a tenth of the last place.
  double factorial = 5040;
  Val series = number(1 / factorial);
  for (int degree = 7; degree > 0; --degree) {
    factorial /= degree;
    series = fused(series, r, number(1 / factorial));
  }

  // 2^n need not be a normal number, but its two halves are.
  const Val half = fused(n, number(0.5), rounder);
  for (const Val exponent : {half, minus(rounded, minus(half, rounder))}) {
    const Val biased =
        e.call(Function::add, u32, {e.reinterpret(exponent, u32), e.constant(127, u32)});
    const Val power = e.call(Function::multiply, u32, {biased, e.constant(0x1p23, u32)});
    series = e.call(Function::multiply, f32, {series, e.reinterpret(power, f32)});
  }
  return series;
}

} // namespace spardial::compiler
