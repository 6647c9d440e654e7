// What a run depends on besides its code: the processor, the allocator and the libraries loaded.
#pragma once

#include <string>
#include <vector>

namespace bench {

/// The processor's model name, or "unknown CPU".
std::string cpu_name();

/// As in GenuineIntel or AuthenticAMD, or "unknown".
std::string cpu_vendor();

/// How long this process's threads have so far been ready to run, but without a core. 0 if the
/// kernel does not say.
double seconds_waited_for_cores();

/// The files of the OpenMP runtimes in this process. Two would fight over the cores.
std::vector<std::string> openmp_runtimes();

/// Makes malloc keep what is freed, on huge pages. SparDial does both for its own arrays, and a
/// peer would otherwise spend much of its time on page faults.
void keep_freed_memory();

} // namespace bench
