// What SPARDIAL_RECORD asks for.
#pragma once

#include "ir/statement.hpp"

namespace spardial::detail {

/// Adds the program to the recording, unless it is there. Processes may share one. Throws IoError,
/// since a recording with gaps would only be noticed in production.
void add_to_recording(const std::string& path, const Program& program);

} // namespace spardial::detail
