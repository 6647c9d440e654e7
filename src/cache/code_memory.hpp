// Executable memory, also in a process that may not make written memory executable.
#pragma once

#include <cstddef>
#include <span>

namespace spardial::detail {

/// A copy of the code that can be read and run, which munmap frees. Throws CompileError.
void* map_code(std::span<const std::byte> code);

} // namespace spardial::detail
