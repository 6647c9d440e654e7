// How far a reader or a writer has come, for whoever watches.
#pragma once

#include <cstdint>

namespace spardial::io {

/// A total of 0 is unknown.
void report_progress(std::int64_t done, std::int64_t total);

/// For steps too small to report each.
class StepCounter {
public:
  explicit StepCounter(std::int64_t total) : total_(total) {}

  void step() {
    if (++done_ % 65536 == 0) {
      report_progress(done_, total_);
    }
  }

private:
  std::int64_t total_;
  std::int64_t done_ = 0;
};

} // namespace spardial::io
