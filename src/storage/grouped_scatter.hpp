// Scatters many entries in two passes that each stay in the cache: first into groups of
// neighbouring segments, and then within each group.
#pragma once

#include "storage/integers.hpp"
#include "storage/owned_tensor.hpp"
#include "support/element_types.hpp"

namespace spardial::detail {

/// Fills the allocated arrays of a CSR or CSC tensor, keeping the order of each segment's entries.
/// Returns false, with nothing written, where one pass is quicker or two would need much memory.
bool scatter_in_groups(IntegerReader outer, IntegerReader inner, ValueArray values, int tasks,
                       OwnedTensor& tensor);

} // namespace spardial::detail
