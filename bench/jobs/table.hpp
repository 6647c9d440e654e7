// What the benchmarks of whole jobs share: their options, their matrices and their table.
#pragma once

#include "jobs/problems.hpp"
#include "support/timer.hpp"

#include <map>
#include <span>
#include <string>
#include <vector>

namespace bench {

struct JobOptions {
  /// Takes small generated inputs, and times nothing.
  bool check_only = false;
  /// Only the cases whose names hold one of these, if there are any.
  std::vector<std::string> words;

  explicit JobOptions(std::span<char*> arguments);
  [[nodiscard]] bool wants(const std::string& name) const;

  [[nodiscard]] std::vector<Input> linear_systems() const;
  [[nodiscard]] std::vector<Input> graphs() const;
  [[nodiscard]] std::vector<Input> meshes() const;
};

/// Prints a line for each case, and at the end the means beside their targets.
class JobTable {
public:
  explicit JobTable(const JobOptions& options);

  /// The first contender is the one that the others are compared with.
  void run(const std::string& job, const std::string& input,
           const std::vector<Contender>& contenders, const JobAnswers& answers);

  /// `targets` are by peer. Throws std::runtime_error if no case ran.
  void finish(const std::map<std::string, double>& targets) const;

private:
  const JobOptions& options_;
  int cases_ = 0;
  /// By job and peer.
  std::map<std::pair<std::string, std::string>, std::vector<double>> ratios_;
};

} // namespace bench
