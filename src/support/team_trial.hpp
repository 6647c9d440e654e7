// OpenMP ends the process if it cannot start a thread, so a team that grows is tried out first.
#pragma once

namespace spardial::detail {

/// Whether OpenMP may have to start threads for the calling thread's next team. `size` is from 1 to
/// max_threads.
bool team_must_grow(int size);

/// Starts and ends the threads that a team of this size lacks, and tells whether that worked.
bool can_grow_team(int size);

/// Each worker of a team calls this, so that its end is noticed.
void watch_worker();

} // namespace spardial::detail
