// The two 16-bit floating-point formats, by their bits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace cuda_double {

struct HalfFormat {
  int fraction_bits;
  int bias;

  [[nodiscard]] unsigned infinity() const { return (2U * bias + 1) << fraction_bits; }

  [[nodiscard]] double decode(std::uint64_t bits) const {
    const unsigned magnitude = bits & 0x7FFFU;
    const int exponent = std::max(1, static_cast<int>(magnitude >> fraction_bits));
    double value =
        std::ldexp(magnitude - ((exponent - 1U) << fraction_bits), exponent - bias - fraction_bits);
    if (magnitude >= infinity()) {
      value = magnitude == infinity() ? HUGE_VAL : std::nan("");
    }
    return (bits & 0x8000U) != 0 ? -value : value;
  }

  /// Rounds to the nearest.
  [[nodiscard]] std::uint16_t encode(double value) const {
    if (std::isnan(value)) {
      return 0x7FFF;
    }
    const int exponent = std::clamp(std::ilogb(value), 1 - bias, bias + 1);
    const double units = std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent));
    const double magnitude = units + std::ldexp(exponent + bias - 1, fraction_bits);
    return static_cast<unsigned>(std::min<double>(magnitude, infinity())) |
           (std::signbit(value) ? 0x8000U : 0U);
  }
};

inline constexpr HalfFormat float16{10, 15};
inline constexpr HalfFormat bfloat16{7, 127};

} // namespace cuda_double
