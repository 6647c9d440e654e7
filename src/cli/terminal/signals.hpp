// What the command does when a signal ends it.
#pragma once

namespace spardial::cli {

/// Makes this thread's files serve the command, and removes an unfinished one before a signal ends
/// the process. Call it on the main thread.
void clean_up_on_signals();

} // namespace spardial::cli
