// Progress of a reader or a writer, which the command's progress bar shows.
#pragma once

#include <cstdint>

namespace spardial::io {

/// Publishes the fraction done. A total of 0 means that it is unknown.
void report_progress(std::int64_t done, std::int64_t total);

/// Counts steps that are too small to report one by one.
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
