// Counts of what operator new hands out, over all threads of the test program.
#pragma once

#include <cstdint>

namespace test {

/// How many blocks have been allocated since the program started.
std::int64_t allocation_count();

std::int64_t live_bytes();

/// The most bytes that were live at once since the last call.
std::int64_t take_peak_bytes();

} // namespace test
