// Sums the entries at one position, in the order given and in wider arithmetic. Booleans combine by
// or. Only the final sum of integers need fit their type, since repeats may cancel.
#pragma once

#include "storage/levels.hpp"
#include "support/element_types.hpp"

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace spardial::detail {

/// A value in the type in which its repeats are summed.
template <class T> auto widened(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<__int128_t>(value);
  } else if constexpr (is_complex_type<T>) {
    return std::complex<double>(value);
  } else {
    return static_cast<double>(value);
  }
}

template <class T> using Widened = decltype(widened(T{}));

/// The first sum of integers that their type cannot hold. A task cannot throw, so it keeps this.
struct SumOverflow {
  /// Every type holds 0, so that stands for none.
  __int128_t sum = 0;

  /// Throws LimitError if there is such a sum.
  void check(const char* operation, ElementType type) const;
};

/// Room for a sum of any element type.
struct alignas(16) WideSum {
  std::array<std::byte, 16> bytes;
};

/// Writes the sum of each of `groups` groups of values to `totals`. Value k belongs to the group
/// `group_of[k]`, and the groups are numbered in the order of their first values.
void sum_groups(ElementType type, const void* values, const std::uint16_t* group_of,
                std::int64_t count, std::int64_t groups, WideSum* sums, void* totals,
                SumOverflow& overflow);

/// Sums each run of equal indices in a range, and writes the entries that are left from the
/// position `to` on, which is not after the range's start. Returns the position after the last.
std::int64_t sum_runs(ElementType type, IntegerWriter indices, void* values, PositionRange range,
                      std::int64_t to, SumOverflow& overflow);

/// Adds repeats to stored values one by one. The repeats of one position must come together.
class RepeatSum {
public:
  RepeatSum(const char* operation, ValueArray stored, ElementType type)
      : operation_(operation), stored_(stored), type_(type) {}

  void add(std::int64_t position, const void* value);

  /// Call this after the last repeat. Throws LimitError if its sum does not fit.
  void finish() const { overflow_.check(operation_, type_); }

private:
  const char* operation_;
  ValueArray stored_;
  ElementType type_;
  std::int64_t position_ = -1;
  WideSum sum_{};
  SumOverflow overflow_;
};

} // namespace spardial::detail
