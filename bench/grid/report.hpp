// The times of a run, as a table and as JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace bench::grid {

/// One cell on one matrix.
struct Result {
  std::string operation;
  std::string format;
  std::string input;
  /// Empty where no peer was timed.
  std::string peer{};
  int threads = 1;
  double seconds = 0;
  std::optional<double> peer_seconds{};
  std::optional<double> target{};
};

/// Prints each cell's geometric mean over the matrices, worst first: of the peer's time over
/// SparDial's, and then of the gain from a second thread.
void print_tables(const std::vector<Result>& results);

/// Throws std::runtime_error if the file cannot be written.
void write_json(const std::vector<Result>& results, const std::string& file);

} // namespace bench::grid
