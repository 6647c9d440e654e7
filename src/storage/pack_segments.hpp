// Packing entries into CSR or CSC: a counting sort straight into the result, on threads.
#pragma once

#include "storage/entries.hpp"
#include "storage/owned_tensor.hpp"

namespace spardial::detail {

/// `tensor` has no arrays yet, and its offsets can count all the entries, repeats included.
/// Repeats are summed in the order given.
void pack_segments(const SortedEntries::Coordinates& coordinates, std::int64_t count,
                   const ValueArray& values, OwnedTensor& tensor);

} // namespace spardial::detail
