// The comments that carry what the FROSTT format has no place for.
#pragma once

#include <string_view>

namespace spardial::io {

/// The extents follow it on the same line.
inline constexpr std::string_view extents_comment = "# spardial extents:";

/// Without it, a real and an imaginary part could pass for an index and a value.
inline constexpr std::string_view complex_comment = "# spardial values: complex";

} // namespace spardial::io
