// The checks of the caller's arrays. They run once, at the border: generated code checks nothing.
#pragma once

#include <spardial/detail/storage.hpp>

namespace spardial::detail {

/// Throws StructureError unless the lists are equally long and, if `check_contents`, in range.
void check_entry_lists(const char* operation, std::span<const std::int64_t> extents,
                       std::span<const Array> coordinates, Array values, bool check_contents);

} // namespace spardial::detail
