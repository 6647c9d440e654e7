// Packing entries into the levels of any format. It moves data and sums repeats, and no more.
#pragma once

#include "storage/owned_tensor.hpp"

namespace spardial::detail {

/// A sparse tensor, clean or not, in the sparse format of `type`, which has the same element type.
OwnedTensor repack(const char* operation, const TensorType& source_type, const Descriptor& source,
                   const TensorType& type);

/// Writes a clean tensor's values into a sparse view, and 0 to the view's other entries. Throws
/// StructureError, before writing, if the view lacks one of the tensor's entries.
void fit_into_pattern(const TensorType& source_type, const Descriptor& source,
                      const TensorType& type, Descriptor& view);

/// The error of a result that does not fit a view's pattern.
[[noreturn]] void refuse_missing_entry(std::span<const std::int64_t> position);

} // namespace spardial::detail
