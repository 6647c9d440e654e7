#include "support/sparse_answers.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>
#include <stdexcept>

namespace bench {

void compare_sparse(const CsrArrays& ours, const CsrArrays& theirs, const std::string& peer,
                    const std::function<double(std::size_t row)>& tolerance_of) {
  std::ostringstream message;
  if (!std::ranges::equal(ours.offsets, theirs.offsets) ||
      !std::ranges::equal(ours.indices, theirs.indices)) {
    message << "the patterns differ: " << ours.indices.size() << " entries by spardial, "
            << theirs.indices.size() << " by " << peer;
    throw std::runtime_error(message.str());
  }
  for (std::size_t row = 0, entry = 0; row < ours.rows(); ++row) {
    const double tolerance = tolerance_of(row);
    for (; entry < static_cast<std::size_t>(ours.offsets[row + 1]); ++entry) {
      const bool agrees = std::abs(ours.values[entry] - theirs.values[entry]) <= tolerance;
      if (!agrees && std::isfinite(tolerance)) {
        message.precision(std::numeric_limits<double>::max_digits10);
        message << "entry (" << row << ", " << ours.indices[entry] << ") of the result is "
                << ours.values[entry] << " by spardial but " << theirs.values[entry] << " by "
                << peer;
        throw std::runtime_error(message.str());
      }
    }
  }
}

} // namespace bench
