// The reader of Matrix Market files.
#pragma once

#include "io/text/line_reader.hpp"

#include <spardial/detail/files.hpp>

namespace spardial::io {

void read_matrix_market(LineReader& lines, detail::ReadTarget& target);

} // namespace spardial::io
