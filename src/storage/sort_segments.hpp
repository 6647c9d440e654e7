// Sorts the segments of a matrix, and sums their repeats.
#pragma once

#include "storage/owned_tensor.hpp"

namespace spardial::detail {

/// Orders each segment of a CSR, CSC or DCSR matrix in place. Repeats are summed in the order in
/// which they are stored. Throws LimitError for a sum that the element type cannot hold.
void sort_segments(OwnedTensor& matrix);

} // namespace spardial::detail
