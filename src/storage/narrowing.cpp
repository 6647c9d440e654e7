#include "storage/narrowing.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <limits>
#include <span>
#include <utility>

namespace spardial::detail {

void require_fit(const void* values, std::int64_t count, ElementType from, ElementType to) {
  const int unused_bits = 64 - static_cast<int>(8 * size_of(to));
  const std::int64_t min_value =
      is_unsigned(to) ? 0 : std::numeric_limits<std::int64_t>::min() >> unused_bits;
  const std::uint64_t max_value = ~std::uint64_t{0} >> (unused_bits + (is_unsigned(to) ? 0 : 1));
  with_element_type(from, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      for (const T value : std::span(static_cast<const T*>(values), count)) {
        if (std::cmp_less(value, min_value) || std::cmp_greater(value, max_value)) {
          throw LimitError(fmt::format("assignment: the result has the value {}, but the "
                                       "destination's {} holds {} to {}; use a wider element type",
                                       +value, name_of(to), min_value, max_value));
        }
      }
    }
  });
}

} // namespace spardial::detail
