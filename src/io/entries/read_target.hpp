// The two steps that all readers share: choosing the tensor's type, and making the tensor.
#pragma once

#include <spardial/io.hpp>

#include <cstdint>
#include <span>
#include <string>

namespace spardial::io {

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
