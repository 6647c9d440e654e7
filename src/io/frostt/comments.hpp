// The comments that carry what the FROSTT format has no place for.
#pragma once

#include <string_view>

namespace spardial::io {

/// The start of the comment that lists the extents.
inline constexpr std::string_view extents_comment = "# spardial extents:";

/// The comment that announces complex values. Without it, a real and an imaginary part could pass
/// for an index and a value.
inline constexpr std::string_view complex_comment = "# spardial values: complex";

} // namespace spardial::io
