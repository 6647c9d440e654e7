// The host's memory and threads.
#pragma once

#include "backend/backend.hpp"

namespace spardial::detail {

/// Its executables are Launchers.
const Backend& cpu_backend();

} // namespace spardial::detail
