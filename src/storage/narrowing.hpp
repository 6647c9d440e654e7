// Whether integers keep their values in another integer type.
#pragma once

#include "support/element_types.hpp"

namespace spardial::detail {

/// Whether the type `to` holds every integer of the type `from`.
constexpr bool always_fits(ElementType from, ElementType to) {
  return from == to || from == ElementType::boolean ||
         (size_of(from) < size_of(to) && (is_unsigned(from) || !is_unsigned(to)));
}

/// Throws LimitError for the first of `count` integers that `to` cannot hold.
void require_fit(const void* values, std::int64_t count, ElementType from, ElementType to);

} // namespace spardial::detail
