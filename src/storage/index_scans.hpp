// Vectorised and threaded passes that read indices, and tell their range and order.
#pragma once

#include "storage/levels.hpp"

#include <cstdint>

namespace spardial::detail {

/// The verdicts run from worst to best.
enum class Verdict : std::uint8_t { invalid, in_range, ordered };

/// Checks the offsets and indices of a list, or of a CSR or CSC view that is not windowed. With
/// `skips_order`, CSR and CSC are at best in range.
Verdict scan_view(const TensorType& type, const Descriptor& view, bool skips_order);

/// Whether all indices lie in [0, extent).
bool are_below(IntegerReader indices, std::int64_t count, std::int64_t extent);

/// Whether no index is less than the one before it.
bool never_falls(IntegerReader indices, std::int64_t count);

/// Whether each index is greater than the one before it.
bool always_rises(IntegerReader indices, std::int64_t count);

/// Whether pairs of coordinates are sorted and unique.
bool are_pairs_ordered(IntegerReader outer, IntegerReader inner, std::int64_t count);

/// Whether the indices of each segment are sorted and unique.
bool are_segments_ordered(IntegerReader offsets, std::int64_t segments, IntegerReader indices);

/// How many items of a range, after its first, differ from the one before them. It is not threaded.
std::int64_t count_changes(IntegerReader list, PositionRange range);

/// How many bits the largest index needs.
int bits_of_largest(IntegerReader indices, std::int64_t count);

} // namespace spardial::detail
