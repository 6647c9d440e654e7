// Fetching part of an array ahead of a pass that jumps about in it.
#pragma once

#include "storage/memory.hpp"

#include <cstddef>
#include <cstdint>

namespace spardial::detail {

/// The processor streams bytes that are asked for in order. It would wait for each row of a panel
/// if they were first read in the order of their lengths.
inline void prefetch(const void* first, std::int64_t bytes) {
  for (std::int64_t line = 0; line < bytes; line += alignment) {
    __builtin_prefetch(static_cast<const std::byte*>(first) + line, 0, 2);
  }
}

} // namespace spardial::detail
