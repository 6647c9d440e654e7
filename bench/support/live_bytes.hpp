// Counts the memory of SparDial's arrays and workspaces. They all come from the aligned operator
// new, which linking live_bytes.cpp replaces.
#pragma once

#include <cstdint>
#include <functional>

namespace bench {

/// The most bytes that were live during the call, beyond those live before it.
std::int64_t peak_extra_bytes(const std::function<void()>& call);

} // namespace bench
