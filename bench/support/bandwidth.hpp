// The machine's memory bandwidth, as a yardstick for SpMV.
#pragma once

#include "support/contest.hpp"

namespace bench {

/// For a contest on a matrix of `bytes`: "bandwidth_gbs", the rate at which so many threads read
/// memory, measured once a run, and "bandwidth_share", SparDial's share of it. That can exceed 1 if
/// the bytes are in the cache, or packed into fewer.
FiguresOfTimings bandwidth_figures(double bytes, int threads);

} // namespace bench
