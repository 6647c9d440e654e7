// Kernels that were compiled ahead of time.
#pragma once

#include <spardial/detail/export.hpp>

#include <filesystem>

namespace spardial {

/// Makes the kernels of a bundle from `spardial compile` available to the whole process, as
/// SPARDIAL_BUNDLE does. The file is read once, here. It holds machine code: trust it as you would
/// a library. Throws IoError, or ParseError if it is damaged or a later release's.
SPARDIAL_API void load_bundle(const std::filesystem::path& path);

} // namespace spardial
