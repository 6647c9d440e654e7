// Names the seed of a case that kills the process.
#pragma once

#include <cstdint>

namespace random_test {

/// The signal then goes on to its earlier handler, such as a sanitizer's.
void install_crash_note();

void note_running_seed(std::uint64_t seed);

} // namespace random_test
