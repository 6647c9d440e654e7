// What the iterative solvers share: the checks, and the scaling that keeps their numbers in range.
#pragma once

#include <spardial/algorithms/cycle.hpp>
#include <spardial/algorithms/jacobi.hpp>
#include <spardial/algorithms/scaled_matrix.hpp>
#include <spardial/one_pass.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

namespace spardial {

/// `M(r, z)` sets z to an approximation of the inverse of A times r. z has r's length already.
template <class M, class T>
concept Preconditioner = std::invocable<M&, const Vector<T>&, Vector<T>&>;

namespace detail {

/// One solve of A x = b. It works on b and x divided by powers of two.
template <class T> class ScaledSolve {
public:
  ScaledSolve(const char* operation, const IterationOptions& options, std::int64_t rows)
      : cycle_{{}, {}, {operation, options, std::same_as<Real, float> ? 1e-5 : 1e-10, 10 * rows}} {}

  /// Brings the largest element near 1. Gives the report if b is zero or is not finite.
  template <class B> std::optional<Report> take_right_side(const B& b) {
    b_ = b;
    long double largest = max(abs(b_));
    // The conversion to T, or a complex magnitude, may have left the range.
    const bool is_extreme = !cycle_.is_in_range(static_cast<Real>(largest * largest));
    largest = is_extreme ? largest_magnitude(b) : largest;
    if (largest == 0 || !std::isfinite(largest)) {
      Monitor& monitor = cycle_.monitor;
      return monitor.report(
          monitor.judge(static_cast<double>(largest)).value_or(Outcome::not_finite));
    }
    // A b near 1 keeps its scale, which spares x the way back and its check for underflow.
    const int exponent = std::ilogb(largest);
    x_exponent_ = std::abs(exponent) > std::numeric_limits<Real>::max_exponent / 10 ? exponent : 0;
    if (is_extreme) {
      b_ = shifted<T>(b, -x_exponent_);
    } else {
      shift(b_, -x_exponent_);
    }
    cycle_.norm_of_b = norm(b_);
    return std::nullopt;
  }

  /// The first attempt, on the optimized matrix as it is. An empty guess stands for zero.
  template <class E, class X, class M, class Run>
  Outcome solve(const E& A, const X& guess, M& preconditioner, const Run& run) {
    if (guess.size() == 0) {
      cycle_.x = Vector<T>(b_.size());
    } else if (std::abs(x_exponent_) < -std::numeric_limits<Real>::min_exponent) {
      cycle_.x = guess * std::ldexp(Real{1}, -x_exponent_);
    } else {
      cycle_.x = shifted<T>(guess, -x_exponent_);
    }
    return run_cycles(A, b_, cycle_, preconditioner, run);
  }

  /// Whether the matrix's scale, or a negligible diagonal entry, may be to blame for the outcome.
  [[nodiscard]] bool deserves_second_attempt(Outcome outcome, Preconditioning kind) const {
    const bool is_stuck =
        outcome == Outcome::orthogonal_direction ||
        (outcome == Outcome::stagnated && report(outcome).residual > std::sqrt(Cycle<T>::epsilon));
    return outcome == Outcome::not_finite ||
           (is_stuck && kind == Preconditioning::diagonal_or_largest);
  }

  /// The second attempt, on a scaled copy of a CSR matrix.
  template <class Rows, class X, class M, class Run>
  Report solve_rescaled(const Rows& A, const X& guess, M& preconditioner, Preconditioning kind,
                        const Run& run) {
    const std::vector<long double> magnitudes = row_magnitudes(A);
    const std::optional<int> exponent = middle_exponent(magnitudes);
    if (!exponent || !std::isfinite(largest_magnitude(guess))) {
      cycle_.monitor.judge(std::numeric_limits<double>::quiet_NaN());
      return report(Outcome::not_finite);
    }
    cycle_.is_rescaled = true;
    const int rest = std::ilogb(cycle_.norm_of_b);
    b_ = shifted<T>(b_, -rest);
    cycle_.norm_of_b = std::ldexp(cycle_.norm_of_b, -rest);
    x_exponent_ += rest - *exponent;
    if (cycle_.monitor.iterations() > 0 && report(Outcome::not_finite).residual < 1) {
      cycle_.x = shifted<T>(cycle_.x, *exponent - rest);
    } else {
      cycle_.x = guess.size() == 0 ? Vector<T>(b_.size()) : shifted<T>(guess, -x_exponent_);
    }
    const auto scaled = shifted_matrix<Real>(A, -*exponent);
    if constexpr (is_jacobi<M, T>) {
      const Jacobi<T> jacobi = kind == Preconditioning::given
                                   ? preconditioner.shifted(*exponent)
                                   : shifted_jacobi<T>(A, magnitudes, -*exponent, kind);
      return jacobi.report().converged() ? report(run_cycles(scaled, b_, cycle_, jacobi, run))
                                         : without_residual(jacobi.report());
    } else {
      // Neither method depends on the scale of its preconditioner, so that is brought near 1 too.
      Vector<T> z(b_.size());
      preconditioner(std::as_const(b_), z);
      const long double largest = largest_magnitude(z);
      cycle_.preconditioner_exponent =
          largest > 0 && std::isfinite(largest) ? -std::ilogb(largest) : 0;
      return report(run_cycles(scaled, b_, cycle_, preconditioner, run));
    }
  }

  /// Undoes the scaling and sets x, unless it overflows. A is optimized.
  template <class E, class B, class X> Report finish(Report found, const E& A, const B& b, X& x) {
    if (found.outcome == Outcome::not_finite || found.outcome == Outcome::zero_diagonal) {
      return found;
    }
    const bool loses_digits = x_exponent_ < 0 && would_underflow();
    if (x_exponent_ != 0) {
      shift(cycle_.x, x_exponent_);
    }
    if (!all_finite(cycle_.x)) {
      return report(Outcome::not_finite);
    }
    if (loses_digits || cycle_.is_rescaled) {
      found.residual = wide_residual(A.csr(), b, cycle_.x);
      if (found.converged() && found.residual > cycle_.monitor.tolerance()) {
        found.outcome = loses_digits ? Outcome::underflow : Outcome::stagnated;
      }
    }
    x = cycle_.x; // Not a move, which would leave the user's views of x dangling.
    return found;
  }

  [[nodiscard]] Report report(Outcome outcome) const { return cycle_.monitor.report(outcome); }

  static Report without_residual(Report refusal) {
    refusal.residual = std::numeric_limits<double>::quiet_NaN();
    return refusal;
  }

private:
  using Real = RealOf<T>;

  [[nodiscard]] bool would_underflow() const {
    const Real smallest = std::ldexp(std::numeric_limits<Real>::min(), -x_exponent_);
    return std::ranges::any_of(cycle_.x, [smallest](T element) {
      const Real size = std::abs(std::real(element)) + std::abs(std::imag(element));
      return size < smallest && size > 0;
    });
  }

  Cycle<T> cycle_;
  Vector<T> b_;
  /// The solution is the cycle's x times 2 to this.
  int x_exponent_ = 0;
};

template <class E> decltype(auto) optimized_once(const E& A) {
  if constexpr (Packed<E>) {
    return A;
  } else {
    return optimize(A);
  }
}

/// `run(A, cycle, preconditioner)` is the method.
template <class E, class B, class X, class M, class Run>
Report solve_iteratively(const char* operation, const E& A, const B& b, X& x, M& preconditioner,
                         Preconditioning kind, const IterationOptions& options, const Run& run) {
  using T = ValueOf<X>;
  const std::int64_t rows = require_square(operation, A);
  require_length(operation, "b", b.size(), rows);
  const bool has_guess = x.size() > 0 || !std::same_as<X, Vector<T>>;
  require_length(operation, "x", has_guess ? x.size() : rows, rows);
  ScaledSolve<T> solve(operation, options, rows);
  Report diagonal;
  if constexpr (is_jacobi<M, T>) {
    require_length(operation, "the preconditioner", preconditioner.inverse().size(), rows);
    diagonal = preconditioner.report();
    if (!diagonal.converged() && kind == Preconditioning::given) {
      return solve.without_residual(diagonal);
    }
  }
  if (const std::optional<Report> trivial = solve.take_right_side(b)) {
    if (trivial->converged()) {
      const Vector<T> zeros(rows);
      x = zeros;
    }
    return *trivial;
  }

  const auto& F = optimized_once(A);
  Report report = solve.report(diagonal.converged() ? solve.solve(F, x, preconditioner, run)
                                                    : Outcome::not_finite);
  if (solve.deserves_second_attempt(report.outcome, kind)) {
    report = solve.solve_rescaled(F.csr(), x, preconditioner, kind, run);
    if (report.outcome == Outcome::not_finite && diagonal.outcome == Outcome::not_finite) {
      report.row = diagonal.row;
    }
  }
  return solve.finish(report, F, b, x);
}

} // namespace detail
} // namespace spardial
