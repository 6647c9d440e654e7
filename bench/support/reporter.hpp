// Prints a line for each case, then the geometric mean and the minimum of each kernel's ratios.
#pragma once

#include <benchmark/benchmark.h>

#include <string>
#include <string_view>
#include <vector>

namespace bench {

/// Starts the name of a counter that holds a peer's time over SparDial's.
inline constexpr std::string_view ratio_prefix = "vs_";

class RatioReporter : public benchmark::BenchmarkReporter {
public:
  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override;

private:
  /// Of one kernel against one peer.
  struct Ratios {
    std::string kernel;
    std::string peer;
    int count = 0;
    double sum_of_logs = 0;
    double minimum = 0;
    std::string matrix_of_minimum{};
  };

  void record(const std::string& case_name, const std::string& peer, double ratio);

  std::vector<Ratios> ratios_;
};

} // namespace bench
