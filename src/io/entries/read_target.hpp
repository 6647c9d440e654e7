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

/// Who gave the shape. Only a shape from the file is limited.
enum class ShapeFrom : bool { file, caller };

/// Makes the target's tensor from lists of entries. Errors start with `label`. A matrix of one
/// column or one row can become a vector.
void make_from_file(const std::string& label, std::span<const std::int64_t> extents,
                    std::span<const detail::Array> coordinates, detail::Array values,
                    detail::ReadTarget& target, ShapeFrom shape_from = ShapeFrom::file);

} // namespace spardial::io
