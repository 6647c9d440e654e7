// How much memory a process can touch. Linux grants more than that, and kills the process later.
#pragma once

#include <cstdint>

namespace spardial::detail {

/// The machine's memory, or a control group's limit if that is lower, plus swap, less what this
/// process has touched already. It reads several files, so ask only about large arrays.
std::int64_t touchable_bytes();

} // namespace spardial::detail
