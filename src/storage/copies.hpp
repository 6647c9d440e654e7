// Copies into arrays that the library itself has allocated.
#pragma once

#include "storage/levels.hpp"

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace spardial::detail {

void copy_bytes(const void* to, const void* from, std::int64_t bytes);
void copy_bytes_on_threads(const void* to, const void* from, std::int64_t bytes);

/// Copies integers that are not negative and fit their new type, on the calling thread.
void convert_integers(IntegerWriter to, IntegerReader from, std::int64_t count);

/// As convert_integers(), on all threads.
void copy_integers(IntegerWriter to, IntegerReader from, std::int64_t count);

/// Subtracts a number from a range of integers, on the calling thread.
void lower_integers(IntegerWriter integers, PositionRange range, std::int64_t amount);

/// Calls `function` with the size of an element as a constant. Loops that only move values need no
/// more of their type, and a copy of a constant size is a single move.
template <class Function> auto with_value_size(std::int64_t bytes, const Function& function) {
  switch (bytes) {
  case 1:
    return function(std::integral_constant<std::int64_t, 1>{});
  case 2:
    return function(std::integral_constant<std::int64_t, 2>{});
  case 4:
    return function(std::integral_constant<std::int64_t, 4>{});
  case 8:
    return function(std::integral_constant<std::int64_t, 8>{});
  default:
    return function(std::integral_constant<std::int64_t, 16>{});
  }
}

} // namespace spardial::detail
