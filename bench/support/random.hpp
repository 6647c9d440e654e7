// Seeded numbers that are the same on every platform, and cheap enough for gigabytes of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace bench {

/// Number `position` of the SplitMix64 sequence that starts at `seed`.
constexpr std::uint64_t random_bits(std::uint64_t seed, std::uint64_t position) {
  std::uint64_t bits = seed + ((position + 1) * 0x9e3779b97f4a7c15U);
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

/// In [0, limit).
constexpr int random_below(int limit, std::uint64_t seed, std::uint64_t position) {
  return static_cast<int>(
      ((random_bits(seed, position) >> 32U) * static_cast<std::uint64_t>(limit)) >> 32U);
}

/// In [-1, 1). A double uses its whole precision, so no layout can pass it off as a float.
template <class T> constexpr T random_value(std::uint64_t seed, std::uint64_t position) {
  const auto bits = static_cast<std::int64_t>(random_bits(seed, position));
  if constexpr (sizeof(T) == sizeof(float)) {
    return static_cast<T>(static_cast<std::int32_t>(bits >> 39)) * 0x1p-24F;
  } else {
    return static_cast<T>(bits >> 10) * 0x1p-53;
  }
}

template <class T> void fill_random(std::span<T> values, std::uint64_t seed) {
  for (std::size_t position = 0; position < values.size(); ++position) {
    values[position] = random_value<T>(seed, position);
  }
}

} // namespace bench
