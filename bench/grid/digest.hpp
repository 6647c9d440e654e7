// A summary of a result that does not depend on its format, for comparing two libraries' answers.
#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace bench::grid {

/// The positions of the nonzeros as one hash, and a randomly weighted sum of each row. Stored zeros
/// do not count, since formats differ in their fill.
class Digest {
public:
  void start(std::int64_t rows, std::int64_t cols);
  void add(std::int64_t row, std::int64_t col, std::complex<double> value);

  /// Throws std::runtime_error unless the results agree within a relative tolerance.
  void require_equal(const Digest& peer, double tolerance) const;

private:
  std::int64_t cols_ = -1;
  std::uint64_t positions_ = 0;
  std::vector<std::complex<double>> row_sums_;
};

} // namespace bench::grid
