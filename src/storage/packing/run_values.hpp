// The values of the runs of a pattern in slices.
#pragma once

#include "storage/packing/slice_values.hpp"

namespace spardial::detail {

/// Sets the members of `packed` that describe runs. `values` are those of `rows`, which has the
/// pattern.
void pack_runs(const SlicePattern& pattern, const Rows& rows, const void* values,
               SliceValues& packed);

} // namespace spardial::detail
