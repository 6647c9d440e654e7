// The reader of FROSTT's .tns files.
#pragma once

#include "io/text/line_reader.hpp"

#include <spardial/detail/files.hpp>

#include <cstdint>
#include <span>

namespace spardial::io {

/// If `extents` is empty, the file decides the extents.
void read_tns(LineReader& lines, std::span<const std::int64_t> extents, detail::ReadTarget& target);

} // namespace spardial::io
