#include "compiler/emit/half_bits.hpp"

#include "compiler/emit/lanes.hpp"

namespace spardial::compiler {
namespace {

using enum ElementType;

constexpr int dropped_bits = 13;
constexpr std::int64_t bias_difference = std::int64_t{127 - 15} << 23U;
constexpr std::int64_t single_infinity = 0x7F80'0000;
constexpr std::int64_t half_infinity = 0x7C00;

} // namespace

Val half_from_bits(Emitter& e, Val bits) {
  const auto number = [&](std::int64_t value) { return number_like(bits, value); };
  const Val magnitude = bits & 0x7FFF;
  const Val shifted = magnitude << dropped_bits;
  const Val subnormal =
      e.call(Function::multiply, f32, {e.convert(magnitude, u32, f32), e.constant(0x1p-24, f32)});
  const Val finite = e.select(magnitude < number(0x400), e.reinterpret(subnormal, u32),
                              shifted + number(bias_difference));
  const Val any =
      e.select(magnitude < number(half_infinity), finite, shifted | number(single_infinity));
  return e.reinterpret(any | ((bits & 0x8000) << 16), f32);
}

Val half_to_bits(Emitter& e, Val single) {
  const Val bits = e.reinterpret(single, u32);
  const auto number = [&](std::int64_t value) { return number_like(bits, value); };
  const Val magnitude = bits & 0x7FFF'FFFF;
  // The last place of 0.5 is the least half, so the addition rounds to a multiple of that.
  const Val aligned =
      e.call(Function::add, f32, {e.reinterpret(magnitude, f32), e.constant(0.5, f32)});
  const Val subnormal = e.reinterpret(aligned, u32) & 0x7FF;
  const Val is_odd = (magnitude >> dropped_bits) & 1;
  const Val normal = (magnitude - number(bias_difference - 0xFFF) + is_odd) >> dropped_bits;
  const Val too_large =
      e.select(number(single_infinity) < magnitude, number(0x7E00), number(half_infinity));
  const Val finite = e.select(magnitude < number(bias_difference + (1 << 23)), subnormal, normal);
  return e.select(magnitude < number(bias_difference + (31 << 23)), finite, too_large) |
         ((bits >> 16) & 0x8000);
}

} // namespace spardial::compiler
