// The values of a pattern in row groups.
#pragma once

#include "storage/packing/row_groups.hpp"

#include <cstddef>

namespace spardial::detail {

/// Returns the values in the order of the slots. `values` are those of `rows`, which has the
/// pattern.
SizedArray<std::byte> pack_values(const RowGroups& groups, const Rows& rows, const void* values);

} // namespace spardial::detail
