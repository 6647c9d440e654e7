#include "grid/digest.hpp"

#include "support/random.hpp"

#include <stdexcept>
#include <string>

namespace bench::grid {

void Digest::start(std::int64_t rows, std::int64_t cols) {
  cols_ = cols;
  positions_ = 0;
  row_sums_.assign(static_cast<std::size_t>(rows), 0);
}

void Digest::add(std::int64_t row, std::int64_t col, std::complex<double> value) {
  if (value != 0.0) {
    const std::uint64_t bits = random_bits(1, static_cast<std::uint64_t>((row * cols_) + col));
    positions_ += bits;
    row_sums_.at(static_cast<std::size_t>(row)) += value * static_cast<double>(256 + (bits >> 56U));
  }
}

void Digest::require_equal(const Digest& peer, double tolerance) const {
  if (cols_ < 0 || peer.cols_ < 0) {
    throw std::runtime_error("one side does not have this operation");
  }
  if (cols_ != peer.cols_ || row_sums_.size() != peer.row_sums_.size()) {
    throw std::runtime_error("the answers differ in shape");
  }
  if (positions_ != peer.positions_) {
    throw std::runtime_error("the answers have their nonzeros at different positions");
  }
  for (std::size_t row = 0; row < row_sums_.size(); ++row) {
    const std::complex<double> expected = peer.row_sums_[row];
    // The comparison is false for a NaN.
    const bool agrees =
        std::norm(row_sums_[row] - expected) <= tolerance * tolerance * std::norm(expected);
    if (!agrees) {
      throw std::runtime_error("the answers differ in row " + std::to_string(row));
    }
  }
}

} // namespace bench::grid
