// The two phases of a kernel that scatters entries into the segments of CSR or CSC.
#pragma once

#include "backend/cpu/launch.hpp"
#include "storage/owned_tensor.hpp"

namespace spardial::detail {

/// Gives the result its arrays. The kernel's parts are independent, and each takes its own
/// counters, in the type of the result's offsets.
void run_counting_sort(const Launcher& launcher, Arguments tensors, std::int64_t entries,
                       OwnedTensor& result);

} // namespace spardial::detail
