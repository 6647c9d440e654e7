// The banner and the size line of a Matrix Market file.
#pragma once

#include "io/text/line_reader.hpp"
#include "io/text/line_writer.hpp"

#include <spardial/io.hpp>

#include <string_view>

namespace spardial::io {

/// Returns the keyword as a banner spells it.
[[nodiscard]] std::string_view name_of(MatrixMarketField field);
[[nodiscard]] std::string_view name_of(MatrixMarketSymmetry symmetry);

/// The widest element type for a field. A pattern takes double.
[[nodiscard]] detail::ElementType element_of(MatrixMarketField field);

/// Reads up to the banner, and gives a header without its sizes.
[[nodiscard]] MatrixMarketHeader read_banner(LineReader& lines);

/// Reads from the banner up to the size line, and completes the header.
void read_sizes(LineReader& lines, MatrixMarketHeader& header);

void write_header(LineWriter& lines, const MatrixMarketHeader& header);

} // namespace spardial::io
