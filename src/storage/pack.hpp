// Packs entries into the levels of any format. It only moves data and sums duplicates. Matrices in
// the common formats are counted and scattered, and the rest go through a sorted list of entries.
#pragma once

#include "storage/owned_tensor.hpp"

namespace spardial::detail {

/// Converts a sparse tensor to the sparse format of `type`, which has the same element type. The
/// source's indices may be unsorted or repeated.
OwnedTensor repack(const char* operation, const TensorType& source_type, const Descriptor& source,
                   const TensorType& type);

/// Writes a tensor's values into a sparse view, and 0 to the view's other entries. The tensor's
/// indices are sorted and unique. Throws StructureError, before writing, if the view lacks one of
/// its entries.
void fit_into_pattern(const TensorType& source_type, const Descriptor& source,
                      const TensorType& type, Descriptor& view);

/// Throws the error for a result that does not fit a view's pattern.
[[noreturn]] void refuse_missing_entry(std::span<const std::int64_t> position);

} // namespace spardial::detail
