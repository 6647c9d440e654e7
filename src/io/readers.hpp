// The reader of each format, and the two steps that they share.
#pragma once

#include "io/line_reader.hpp"

#include <spardial/io.hpp>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace spardial::io {

void read_matrix_market(LineReader& lines, detail::ReadTarget& target);
/// Without `extents`, the file decides them.
void read_tns(LineReader& lines, std::span<const std::int64_t> extents, detail::ReadTarget& target);
void read_npz(const std::filesystem::path& path, detail::ReadTarget& target);
void read_smtx(LineReader& lines, detail::ReadTarget& target);
void read_harwell_boeing(LineReader& lines, detail::ReadTarget& target);
void read_metis(LineReader& lines, detail::ReadTarget& target);

/// It only peeks.
[[nodiscard]] bool has_harwell_boeing_header(LineReader& lines);

/// Completes the target's type, once a file has said what it holds.
void settle_type(detail::ReadTarget& target, int rank, detail::ElementType element,
                 bool is_dense = false);

/// Only a shape that the file gives has a limit.
enum class ShapeFrom : bool { file, caller };

/// As make_from_entries, with errors that start with `label`. A vector may be made of a matrix of
/// one column or one row.
void make_from_file(const std::string& label, std::span<const std::int64_t> extents,
                    std::span<const detail::Array> coordinates, detail::Array values,
                    detail::ReadTarget& target, ShapeFrom shape_from = ShapeFrom::file);

} // namespace spardial::io
