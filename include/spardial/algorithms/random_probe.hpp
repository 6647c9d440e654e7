// Seeded vectors that have no structure in common with a matrix.
#pragma once

#include <spardial/tensor.hpp>

#include <cstdint>
#include <random>

namespace spardial::detail {

/// Real elements of either sign, with magnitudes from 1 to 2.
template <class T> Vector<T> random_probe(std::int64_t size, std::uint64_t seed) {
  // The standard fixes an engine's numbers, but not a distribution's.
  std::mt19937_64 random(seed);
  Vector<T> probe(size);
  for (T& element : probe) {
    const std::uint64_t bits = random();
    const auto magnitude = static_cast<RealOf<T>>(1 + (static_cast<double>(bits >> 11U) * 0x1p-53));
    element = (bits & 1U) == 0 ? magnitude : -magnitude;
  }
  return probe;
}

} // namespace spardial::detail
