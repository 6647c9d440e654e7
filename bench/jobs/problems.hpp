// Whole jobs that any peer can take. Each contender starts from the plain CSR arrays, and leaves
// its last answer to be checked after the timing.
#pragma once

#include "support/inputs.hpp"

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace bench {

struct JobAnswer {
  sd::Vector<double> values;
  std::int64_t iterations = 0;
};

/// By contender and method.
using JobAnswers = std::map<std::pair<std::string, std::string>, JobAnswer>;

/// Jacobi CG from zero, until |r| <= tolerance * |b|.
struct LinearSystem {
  static constexpr double tolerance = 1e-8;

  /// With b = A * 1.
  explicit LinearSystem(Csr matrix);

  /// Throws std::runtime_error unless each answer's true residual is near the tolerance.
  void check() const;

  Csr A;
  sd::Vector<double> b;
  int max_iterations = 100'000;
  JobAnswers answers;
};

/// PageRank from equal ranks, until the 1-norm of the change is at most the tolerance.
struct LinkGraph {
  static constexpr double damping = 0.85;
  static constexpr double tolerance = 1e-10;

  /// Throws std::runtime_error unless all answers agree.
  void check() const;

  Csr A;
  JobAnswers answers{};
};

} // namespace bench
