// Counts the blocks that hold the library's arrays, by replacing the aligned operator new.
#pragma once

#include <cstdint>

namespace random_test {

std::int64_t live_array_bytes();

/// False if the library's allocations bypass the count, which would then prove nothing.
bool arrays_are_counted();

} // namespace random_test
