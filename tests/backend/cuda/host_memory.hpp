// This program's operator new, which counts a thread's blocks and fails on request. It needs the
// double, whose own allocations it leaves alone.
#pragma once

namespace test {

/// While it lives, it watches the calling thread.
class HostMemory {
public:
  HostMemory();
  HostMemory(const HostMemory&) = delete;
  HostMemory& operator=(const HostMemory&) = delete;
  ~HostMemory();

  /// If positive, that allocation from now throws std::bad_alloc.
  long allocations_until_failure = 0;
  /// Allocations less releases. Arrays do not count, since the library pools them.
  long blocks = 0;
};

} // namespace test
