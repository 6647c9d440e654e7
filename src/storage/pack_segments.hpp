// Packs entries into CSR or CSC by a parallel counting sort straight into the result.
#pragma once

#include "storage/entries.hpp"
#include "storage/owned_tensor.hpp"

namespace spardial::detail {

/// Packs entries into a tensor that has no arrays yet, and whose offsets can count them all.
/// Duplicates are summed in the order given.
void pack_segments(const SortedEntries::Coordinates& coordinates, std::int64_t count,
                   const ValueArray& values, OwnedTensor& tensor);

} // namespace spardial::detail
