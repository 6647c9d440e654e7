// A NaN's payload is its fraction's bits. Files give an unusual one as in nan(0x7a2).
#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace spardial::io {

template <std::floating_point T> struct NanPayload {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  static constexpr Bits mask = (Bits{1} << (std::numeric_limits<T>::digits - 1U)) - 1;
  static constexpr Bits usual = (mask / 2) + 1;

  static Bits of(T nan) { return std::bit_cast<Bits>(nan) & mask; }

  /// Returns the NaN with this payload, or with the usual one if T has no room for it.
  static T put(T nan, std::uint64_t payload) {
    const auto bits = static_cast<Bits>(payload == 0 || payload > mask ? usual : payload);
    return std::bit_cast<T>(static_cast<Bits>((std::bit_cast<Bits>(nan) & ~mask) | bits));
  }
};

} // namespace spardial::io
