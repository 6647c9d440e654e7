// The hash of its contents that the linker leaves in a binary.
#pragma once

#include <string>

namespace spardial::detail {

/// Returns a file's build id in hexadecimal, or nothing if it cannot be read or has none.
std::string read_build_id(const std::string& path);

} // namespace spardial::detail
