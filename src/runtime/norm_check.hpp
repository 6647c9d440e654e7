// Squares of doubles may overflow or vanish, but that is rare and shows in the result. So a norm is
// first computed plainly, and again with scaled elements only where that cannot be trusted.
#pragma once

#include "cache/plugin.hpp"
#include "planner/index_notation/reductions.hpp"

#include <limits>
#include <utility>

namespace spardial::detail {

template <class Scaled>
[[gnu::noinline, gnu::cold]] void compute_norm_again(double& norm, double old, Scaled scaled) {
  const double first = std::exchange(norm, old);
  try {
    scaled();
  } catch (const NoCompiler&) {
    // A bundle of release 0.3 has only the plain kernel, and must still give the norm of zeros.
    norm = first;
  }
}

/// Both actions write the destination, which is one double.
template <class Plain, class Scaled>
void with_norm_check(Descriptor& destination, const Plain& plain, const Scaled& scaled) {
  double& norm = *static_cast<double*>(destination.values);
  const double old = norm;
  plain();
  if (norm < min_unscaled_norm || norm > std::numeric_limits<double>::max()) {
    compute_norm_again(norm, old, scaled);
  }
}

} // namespace spardial::detail
