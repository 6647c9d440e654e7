#include "compiler/emit/exponential.hpp"

#include <numbers>

namespace spardial::compiler {
namespace {

struct Precision {
  ElementType bits;
  /// Beyond these the result is 0 or infinite.
  double least;
  double most;
  /// 2 to the number of bits in the fraction.
  double exponent_unit;
  double bias;
  /// ln 2 in two parts. The first has so few bits that its product with n is exact.
  double most_of_ln2;
  double rest_of_ln2;
  /// The degree of Taylor's series, whose next term is below a tenth of the last place.
  int degree;
};

constexpr Precision single{
    ElementType::u32, -104, 89, 0x1p23, 127, 0x1.62ep-1, std::numbers::ln2 - 0x1.62ep-1, 7};
constexpr Precision twice{ElementType::u64,      -746, 710, 0x1p52, 1023, 0x1.62e42feep-1,
                          0x1.a39ef35793c76p-33, 13};

} // namespace

std::pair<double, double> parts_of_ln2(ElementType type) {
  const Precision& precision = type == ElementType::f32 ? single : twice;
  return {precision.most_of_ln2, precision.rest_of_ln2};
}

// exp(x) = 2^n * exp(r), where n is the whole number nearest to x / ln 2, and |r| < 0.35.
Val emit_exponential(Emitter& e, Val x, ElementType type, Val tail) {
  const Precision& precision = type == ElementType::f32 ? single : twice;
  const ElementType bits = precision.bits;
  const auto number = [&](double value) { return e.constant(value, type); };
  const auto fused = [&](Val a, Val b, Val c) { return e.multiply_add(a, b, c, type); };
  const auto minus = [&](Val a, Val b) { return e.call(Function::subtract, type, {a, b}); };
  const auto is_less = [&](Val a, Val b) {
    return e.is_true(e.call(Function::less, type, {a, b}), ElementType::boolean);
  };

  // A NaN passes both.
  x = e.select(is_less(number(precision.most), x), number(precision.most), x);
  x = e.select(is_less(x, number(precision.least)), number(precision.least), x);

  // Adding this rounds to a whole number, and leaves that in the lowest bits.
  const Val rounder = number(1.5 * precision.exponent_unit);
  const Val rounded = fused(x, number(std::numbers::log2e), rounder);
  const Val n = minus(rounded, rounder);
  const Val exact = fused(n, number(-precision.most_of_ln2), x);
  const Val rest = number(-precision.rest_of_ln2);
  const Val r =
      tail ? e.call(Function::add, type, {exact, fused(n, rest, tail)}) : fused(n, rest, exact);

  double factorial = 1;
  for (int degree = 2; degree <= precision.degree; ++degree) {
    factorial *= degree;
  }
  Val series = number(1 / factorial);
  for (int degree = precision.degree; degree > 0; --degree) {
    factorial /= degree;
    series = fused(series, r, number(1 / factorial));
  }

  // 2^n need not be a normal number, but its two halves are.
  const Val half = fused(n, number(0.5), rounder);
  for (const Val exponent : {half, minus(rounded, minus(half, rounder))}) {
    const Val biased = e.call(Function::add, bits,
                              {e.reinterpret(exponent, bits), e.constant(precision.bias, bits)});
    const Val power =
        e.call(Function::multiply, bits, {biased, e.constant(precision.exponent_unit, bits)});
    series = e.call(Function::multiply, type, {series, e.reinterpret(power, type)});
  }
  return series;
}

} // namespace spardial::compiler
