// The reader of the Deep Learning Matrix Collection's .smtx files.
#pragma once

#include "io/text/line_reader.hpp"

#include <spardial/detail/files.hpp>

namespace spardial::io {

void read_smtx(LineReader& lines, detail::ReadTarget& target);

} // namespace spardial::io
