// Notices that arrays have changed, at the speed of reading them and without a copy.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace spardial::detail {

/// A 64-bit hash of a sequence of arrays.
class Fingerprint {
public:
  template <class T> void add(const T* elements, std::int64_t count) {
    const auto* bytes = reinterpret_cast<const char*>(elements);
    std::size_t left = static_cast<std::size_t>(count) * sizeof(T);
    // A local copy stays in registers, although the bytes might alias the member.
    Words lanes = lanes_;
    Words words{};
    lanes[0] = mix(lanes[0], left);
    for (; left >= sizeof words; bytes += sizeof words, left -= sizeof words) {
      std::memcpy(words.data(), bytes, sizeof words);
      lanes = mix_each(lanes, words);
    }
    if (left > 0) {
      words = {};
      std::memcpy(words.data(), bytes, left);
      lanes = mix_each(lanes, words);
    }
    lanes_ = lanes;
  }

  [[nodiscard]] std::uint64_t value() const {
    return mix(mix(mix(mix(0, lanes_[0]), lanes_[1]), lanes_[2]), lanes_[3]);
  }

private:
  /// Four independent chains hide the latency of a multiplication.
  using Words = std::array<std::uint64_t, 4>;

  /// Both halves of the product count, so that two changes of sign do not cancel.
  static std::uint64_t mix(std::uint64_t state, std::uint64_t word) {
    const auto product = static_cast<__uint128_t>(state ^ word) * 0x9E3779B97F4A7C15U;
    return (static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U)) + 1;
  }

  static Words mix_each(const Words& lanes, const Words& words) {
    return {mix(lanes[0], words[0]), mix(lanes[1], words[1]), mix(lanes[2], words[2]),
            mix(lanes[3], words[3])};
  }

  Words lanes_{1, 2, 3, 4};
};

} // namespace spardial::detail
