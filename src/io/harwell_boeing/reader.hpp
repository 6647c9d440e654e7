// The reader of Harwell-Boeing and Rutherford-Boeing files.
#pragma once

#include "io/text/line_reader.hpp"

#include <spardial/detail/files.hpp>

namespace spardial::io {

void read_harwell_boeing(LineReader& lines, detail::ReadTarget& target);

/// Whether the next lines are such a header. No line is consumed.
[[nodiscard]] bool has_harwell_boeing_header(LineReader& lines);

} // namespace spardial::io
