// Sums the duplicates of an entry into its stored value.
#pragma once

#include "support/element_types.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <complex>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace spardial::detail {

/// The duplicates of one position must come together. They are summed in wider arithmetic, and
/// booleans combine by or. An integer sum that its type cannot hold throws LimitError.
class RepeatSum {
public:
  RepeatSum(const char* operation, ValueArray stored, ElementType type)
      : operation_(operation), stored_(stored), type_(type) {}

  void add(std::int64_t position, const void* value) {
    const bool goes_on = std::exchange(position_, position) == position;
    if (!goes_on) {
      finish();
    }
    with_element_type(type_, [&]<class T>(T) {
      T& sum = *static_cast<T*>(stored_[position]);
      const T term = *static_cast<const T*>(value);
      if constexpr (std::is_same_v<T, bool>) {
        sum = sum || term;
      } else if constexpr (std::is_integral_v<T>) {
        exact_ = (goes_on ? exact_ : sum) + term;
        sum = static_cast<T>(exact_);
        fits_ = sum == exact_;
      } else if constexpr (is_complex_type<T>) {
        unrounded_ =
            (goes_on ? unrounded_ : std::complex<double>(sum)) + std::complex<double>(term);
        sum = T(unrounded_);
      } else {
        unrounded_ = (goes_on ? unrounded_.real() : static_cast<double>(sum)) + term;
        sum = convert_number<T>(unrounded_.real());
      }
    });
  }

  /// Call this after the last duplicate. Only the final sum need fit, since duplicates may cancel.
  void finish() const {
    if (!fits_) {
      throw LimitError(fmt::format("{}: the entries at one position sum to {}, which {} cannot "
                                   "hold; use a wider element type",
                                   operation_, exact_, name_of(type_)));
    }
  }

private:
  const char* operation_;
  ValueArray stored_;
  ElementType type_;
  std::int64_t position_ = -1;
  __int128_t exact_ = 0;
  bool fits_ = true;
  std::complex<double> unrounded_;
};

} // namespace spardial::detail
