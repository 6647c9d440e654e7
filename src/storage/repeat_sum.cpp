#include "storage/repeat_sum.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <complex>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

namespace spardial::detail {
namespace {

template <class T> T narrowed(Widened<T> sum, SumOverflow& overflow) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    if (static_cast<T>(sum) != sum && overflow.sum == 0) {
      overflow.sum = sum;
    }
  }
  return convert_number<T>(sum);
}

// Adding a number to -0 leaves it as it is, even if it is a zero of either sign.
template <class Sum> Sum empty_sum() {
  if constexpr (is_complex_type<Sum>) {
    return {-0.0, -0.0};
  } else {
    return static_cast<Sum>(-0.0);
  }
}

// Arithmetic may change the bits of a NaN, so a value without repeats is copied instead.
void restore_single_values(ValueArray values, const std::uint16_t* group_of, std::int64_t count,
                           std::int64_t groups, WideSum* room, ValueArray totals) {
  auto* const members = reinterpret_cast<std::int64_t*>(room);
  std::uninitialized_fill_n(members, groups, 0);
  for (std::int64_t k = 0; k < count; ++k) {
    ++members[group_of[k]];
  }
  for (std::int64_t k = 0; k < count; ++k) {
    if (members[group_of[k]] == 1) {
      totals.set(group_of[k], values[k]);
    }
  }
}

} // namespace

void SumOverflow::check(const char* operation, ElementType type) const {
  if (sum != 0) {
    throw LimitError(fmt::format("{}: the entries at one position sum to {}, which {} cannot "
                                 "hold; use a wider element type",
                                 operation, sum, name_of(type)));
  }
}

void sum_groups(ElementType type, const void* values, const std::uint16_t* group_of,
                std::int64_t count, std::int64_t groups, WideSum* sums, void* totals,
                SumOverflow& overflow) {
  const bool has_nan = with_element_type(type, [=, &overflow]<class T>(T) {
    auto* const wide = reinterpret_cast<Widened<T>*>(sums);
    std::uninitialized_fill_n(wide, groups, empty_sum<Widened<T>>());
#pragma GCC unroll 2
    for (std::int64_t k = 0; k < count; ++k) {
      wide[group_of[k]] += widened(static_cast<const T*>(values)[k]);
    }
    bool is_any_nan = false;
    for (std::int64_t group = 0; group < groups; ++group) {
      const Widened<T> sum = wide[group];
      is_any_nan |= sum != wide[group];
      static_cast<T*>(totals)[group] = narrowed<T>(sum, overflow);
    }
    return is_any_nan;
  });
  if (has_nan) {
    restore_single_values({values, type}, group_of, count, groups, sums, {totals, type});
  }
}

std::int64_t sum_runs(ElementType type, IntegerWriter indices, void* values, PositionRange range,
                      std::int64_t to, SumOverflow& overflow) {
  return with_element_type(type, [&]<class T>(T) {
    T* const stored = static_cast<T*>(values);
    std::int64_t next = to;
    for (std::int64_t at = range.begin; at < range.end; ++next) {
      const std::int64_t index = indices[at];
      T value = stored[at++];
      if (at < range.end && indices[at] == index) {
        Widened<T> sum = widened(value);
        for (; at < range.end && indices[at] == index; ++at) {
          sum += widened(stored[at]);
        }
        value = narrowed<T>(sum, overflow);
      }
      indices.set(next, index);
      stored[next] = value;
    }
    return next;
  });
}

void RepeatSum::add(std::int64_t position, const void* value) {
  const bool goes_on = std::exchange(position_, position) == position;
  if (!goes_on) {
    finish();
  }
  with_element_type(type_, [&]<class T>(T) {
    T& stored = *static_cast<T*>(stored_[position]);
    Widened<T> sum = widened(stored);
    if (goes_on) {
      std::memcpy(static_cast<void*>(&sum), &sum_, sizeof(sum));
    }
    sum += widened(*static_cast<const T*>(value));
    std::memcpy(&sum_, &sum, sizeof(sum));
    overflow_ = {};
    stored = narrowed<T>(sum, overflow_);
  });
}

} // namespace spardial::detail
