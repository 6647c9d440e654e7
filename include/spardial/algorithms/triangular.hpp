// Forward and backward substitution.
#pragma once

#include <spardial/algorithms/jacobi.hpp>
#include <spardial/algorithms/wide.hpp>
#include <spardial/detail/substitution.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

namespace spardial {

/// A diagonal entry that a triangular solve cannot divide by. The message gives its row.
class SPARDIAL_API SingularError : public Error {
public:
  using Error::Error;
};

/// The part of a matrix that counts. A unit triangle has ones on its diagonal, whatever is stored.
enum class Triangle : std::uint8_t { lower, upper, unit_lower, unit_upper };

/// A copy of one triangle of a matrix, to solve with many times. Threads may share it.
template <detail::Field T, class Index = std::int32_t, class Offset = Index>
class TriangularSolver {
public:
  /// Throws ShapeError unless the matrix is square.
  template <detail::SparseMatrix E>
  TriangularSolver(const E& A, Triangle triangle)
      : sweep_(detail::tensor_type<T, Csr<Index, Offset>>, is_upper(triangle)) {
    const std::int64_t rows = detail::require_square("TriangularSolver", A);
    if (is_upper(triangle)) {
      strict_ = triu(A, 1);
    } else {
      strict_ = tril(A, -1);
    }
    if (triangle == Triangle::unit_lower || triangle == Triangle::unit_upper) {
      inverse_ = Vector<T>(rows, T{1});
    } else {
      const Jacobi<T> jacobi(A);
      inverse_ = jacobi.inverse();
      diagonal_ = jacobi.report();
    }
    long double largest = 1;
    for (const T entry : strict_.values()) {
      largest = std::max(largest, detail::wide_magnitude(entry));
    }
    for (const T inverse : inverse_) {
      largest = std::max(largest, 1 / detail::wide_magnitude(inverse));
    }
    min_safe_b_ = largest * std::numeric_limits<Real>::min();
  }

  /// Names the first row whose diagonal entry has no inverse, if there is one.
  [[nodiscard]] const Report& report() const { return diagonal_; }

  /// Sets x to the solution; it may be b. An iteration is 65,536 rows, and the residual is the
  /// number of rows left. Throws ShapeError, or SingularError if report() names a row.
  template <detail::DenseColumn B, detail::DenseColumn X>
  Report solve(const B& b, X&& x, const IterationOptions& options = {}) const {
    constexpr const char* operation = "triangular solve";
    constexpr bool is_own = std::same_as<X, Vector<T>&>;
    const std::int64_t rows = strict_.rows();
    detail::require_length(operation, "b", b.size(), rows);
    detail::require_length(operation, "x", is_own ? rows : x.size(), rows);
    detail::Monitor monitor(operation, options, 0, detail::no_limit);
    if (!diagonal_.converged()) {
      throw SingularError(
          std::string(operation) + ": the diagonal entry of row " + std::to_string(diagonal_.row) +
          (diagonal_.outcome == Outcome::zero_diagonal ? " is zero, or too small to invert"
                                                       : " is NaN or infinite"));
    }
    if constexpr (is_own) {
      x = b;
      return substitute(x, monitor);
    } else {
      auto&& solution = detail::in_place(x);
      Vector<T> contiguous = b;
      const Report report = substitute(contiguous, monitor);
      solution = contiguous;
      return report;
    }
  }

private:
  using Real = detail::RealOf<T>;

  static constexpr std::int64_t rows_per_iteration = std::int64_t{1} << 16U;

  static bool is_upper(Triangle triangle) {
    return triangle == Triangle::upper || triangle == Triangle::unit_upper;
  }

  Report substitute(Vector<T>& x, detail::Monitor& monitor) const {
    const bool is_safe = std::ranges::any_of(
        x, [this](T element) { return detail::wide_magnitude(element) >= min_safe_b_; });
    const Vector<T> b = is_safe ? Vector<T>() : x;
    std::int64_t done = 0;
    const Report report = monitor.iterate(static_cast<double>(x.size()), [&] {
      const std::int64_t first = std::exchange(done, std::min(done + rows_per_iteration, x.size()));
      sweep_.run(strict_.descriptor().head, inverse_.descriptor().head, x.head(), first, done);
      return static_cast<double>(x.size() - done);
    });
    if (!detail::all_finite(x)) {
      return monitor.report(Outcome::not_finite);
    }
    return report.converged() && !is_safe && has_underflowed(b, x)
               ? monitor.report(Outcome::underflow)
               : report;
  }

  /// Whether an element of x below the normal numbers misses its row's equation noticeably.
  [[nodiscard]] bool has_underflowed(const Vector<T>& b, const Vector<T>& x) const {
    const long double allowed = 64 * std::numeric_limits<Real>::epsilon() * detail::wide_norm(b);
    for (std::int64_t i = 0; i < x.size(); ++i) {
      if (std::abs(x[i]) < std::numeric_limits<Real>::min() &&
          std::abs(detail::widen(b[i]) - detail::wide_row_product(strict_, i, x) -
                   (detail::widen(x[i]) / detail::widen(inverse_[i]))) > allowed) {
        return true;
      }
    }
    return false;
  }

  detail::Substitution sweep_;
  CsrMatrix<T, Index, Offset> strict_;
  Vector<T> inverse_;
  Report diagonal_;
  /// If b has an element this large, what underflow takes from x is lost in the rounding of b.
  long double min_safe_b_ = 0;
};

template <class E>
TriangularSolver(const E&, Triangle)
    -> TriangularSolver<detail::FloatingOf<detail::ValueOf<E>>, typename E::index_type,
                        typename E::offset_type>;

} // namespace spardial
