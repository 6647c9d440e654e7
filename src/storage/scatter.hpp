// A stable counting sort of a list's entries into segments, on all threads.
#pragma once

#include "storage/matrix_arrays.hpp"

namespace spardial::detail {

/// The most segments that a scatter can fill.
inline constexpr std::int64_t max_scattered_segments = std::int64_t{1} << 32U;

/// Makes one segment of 2^shift neighbouring outer coordinates. The low bits of the outer
/// coordinate then go above the `inner_bits` of the stored index.
struct Grouping {
  int shift = 0;
  int inner_bits = 0;
};

/// Allocates and fills the arrays of a CSR or CSC matrix with a segment for each group. The entries
/// of a segment keep the order that they have in the list. Each task after the first needs a
/// counter for each segment, within `counter_bytes` in all.
void scatter_entries(const MatrixArrays& list, Grouping grouping, std::int64_t counter_bytes,
                     OwnedTensor& result);

} // namespace spardial::detail
