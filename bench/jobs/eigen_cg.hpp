// Eigen's ConjugateGradient as a peer.
#pragma once

#include "jobs/problems.hpp"
#include "support/timer.hpp"

#include <vector>

namespace bench {

/// "eigen" on its own matrix, and "eigen_operator" on sd::EigenOperator.
std::vector<Contender> eigen_cg(LinearSystem& system, int threads);

} // namespace bench
