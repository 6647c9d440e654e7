// The reader of METIS graphs.
#pragma once

#include "io/text/line_reader.hpp"

#include <spardial/detail/files.hpp>

namespace spardial::io {

void read_metis(LineReader& lines, detail::ReadTarget& target);

} // namespace spardial::io
