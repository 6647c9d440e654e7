// 16-bit floating-point elements. They only store: all arithmetic on them is done in float.
#pragma once

#include <bit>
#include <cstdint>

namespace spardial {

/// IEEE 754 binary16. Conversion from float rounds to nearest, ties to even.
struct Float16 {
  std::uint16_t bits = 0;

  constexpr Float16() = default;

  constexpr Float16(float value) {
    const auto whole = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = whole & 0x7FFF'FFFFU;
    std::uint32_t rounded = 0;
    if (magnitude >= 0x4780'0000U) { // 65536 and above, or NaN.
      rounded = magnitude > 0x7F80'0000U ? 0x7E00U : 0x7C00U;
    } else if (magnitude < 0x3880'0000U) {
      // Floats from 0.5 to 1 are spaced as subnormal halves are, so this sum does the rounding.
      rounded = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7FFU;
    } else {
      rounded = (magnitude - (112U << 23U) + 0xFFFU + ((magnitude >> 13U) & 1U)) >> 13U;
    }
    bits = static_cast<std::uint16_t>(((whole >> 16U) & 0x8000U) | rounded);
  }

  constexpr operator float() const {
    const std::uint32_t exponent = (bits >> 10U) & 0x1FU;
    const std::uint32_t fraction = bits & 0x3FFU;
    const std::uint32_t biased = exponent == 0x1FU ? 0xFFU : exponent + 112U;
    const float magnitude = exponent == 0
                                ? static_cast<float>(fraction) * 0x1p-24F
                                : std::bit_cast<float>((biased << 23U) | (fraction << 13U));
    return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
  }
};

/// The upper half of a float. Conversion from float rounds to nearest, ties to even.
struct BFloat16 {
  std::uint16_t bits = 0;

  constexpr BFloat16() = default;

  constexpr BFloat16(float value) {
    const auto whole = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (whole & 0x7FFF'FFFFU) > 0x7F80'0000U;
    const std::uint32_t rounded =
        is_nan ? whole | 0x40'0000U : whole + 0x7FFFU + ((whole >> 16U) & 1U);
    bits = static_cast<std::uint16_t>(rounded >> 16U);
  }

  constexpr operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }
};

} // namespace spardial
