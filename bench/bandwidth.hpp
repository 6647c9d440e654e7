// The machine's memory bandwidth, as a yardstick for SpMV.
#pragma once

#include "contest.hpp"

namespace bench {

/// The figures of a kernel that must read `bytes` in `seconds`: "bandwidth_gbs", the rate at which
/// so many threads read memory, measured once a run, and "bandwidth_share", the kernel's share of
/// it. That exceeds 1 if the bytes are in the cache, or packed into fewer.
Figures bandwidth_figures(double bytes, double seconds, int threads);

} // namespace bench
