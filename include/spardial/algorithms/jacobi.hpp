// The diagonal preconditioner.
#pragma once

#include <spardial/algorithms/checks.hpp>
#include <spardial/algorithms/report.hpp>
#include <spardial/algorithms/wide.hpp>

#include <algorithm>
#include <functional>

namespace spardial {
namespace detail {

struct FromDiagonal {};

} // namespace detail

/// Divides by a matrix's diagonal. A solver that is given it joins that to its own passes.
template <detail::Field T> class Jacobi {
public:
  /// Throws ShapeError unless the matrix is square.
  template <detail::SparseMatrix E>
  explicit Jacobi(const E& A) : Jacobi(detail::FromDiagonal{}, diagonal_of(A)) {}

  /// For the solvers; not part of the stable interface.
  Jacobi(detail::FromDiagonal /*tag*/, const Vector<T>& entries) {
    inverse_ = map([](auto entry) { return 1 / entry; }, entries);
    if (!detail::all_finite(inverse_) || !detail::all_finite(entries)) {
      const auto row = std::ranges::mismatch(entries, inverse_, [](T entry, T inverse) {
                         return detail::is_finite(entry) && detail::is_finite(inverse);
                       }).in1;
      report_.row = row - entries.begin();
      report_.outcome = detail::is_finite(*row) ? Outcome::zero_diagonal : Outcome::not_finite;
    }
    is_uniform_ = inverse_.size() > 0 &&
                  std::ranges::adjacent_find(inverse_, std::not_equal_to()) == inverse_.end();
  }

  void operator()(const Vector<T>& r, Vector<T>& z) const { z = hadamard(inverse_, r); }

  /// Calls `use` with the expression for that z. Where the diagonal is one number, as a stencil's
  /// often is, it reads no vector but r.
  template <class Use> void with_product(const Vector<T>& r, const Use& use) const {
    if (is_uniform_) {
      use(inverse_[0] * r);
    } else {
      use(hadamard(inverse_, r));
    }
  }

  /// 1 / A(i,i).
  [[nodiscard]] const Vector<T>& inverse() const { return inverse_; }

  /// Names the first row whose diagonal entry has no inverse, if there is one.
  [[nodiscard]] const Report& report() const { return report_; }

  /// For the solvers: this preconditioner times 2 to the exponent.
  [[nodiscard]] Jacobi shifted(int exponent) const {
    Jacobi scaled = *this;
    scaled.inverse_ = detail::shifted<T>(inverse_, exponent);
    return scaled;
  }

private:
  template <class E> static Vector<T> diagonal_of(const E& A) {
    detail::require_square("Jacobi", A);
    return diagonal(A);
  }

  Vector<T> inverse_;
  bool is_uniform_ = false;
  Report report_;
};

template <class E> Jacobi(const E&) -> Jacobi<detail::FloatingOf<detail::ValueOf<E>>>;

namespace detail {

template <class M, class T>
inline constexpr bool is_jacobi = std::same_as<std::remove_cvref_t<M>, Jacobi<T>>;

} // namespace detail

} // namespace spardial
