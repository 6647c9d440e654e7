// The conjugate gradient method.
#pragma once

#include <spardial/algorithms/krylov.hpp>
#include <spardial/algorithms/symmetry.hpp>

namespace spardial {
namespace detail {

// An iteration is a product and three passes: p . q; r with its two sums; x with the next p.
template <class T, class E, class M, class Test>
std::optional<Outcome> run_cg(const E& A, Cycle<T>& cycle, M& preconditioner,
                              const Test& is_symmetric) {
  using Real = RealOf<T>;
  Vector<T>& x = cycle.x;
  Vector<T>& r = cycle.r;
  Vector<T> p(r.size());
  Vector<T> q;
  ConjugacyWatch<T> watch;
  cycle.precondition(preconditioner, r, p);
  for (Real rz = std::real(dot(r, p));;) {
    if (!cycle.is_in_range(rz)) {
      return Outcome::not_finite;
    }
    if (rz <= 0) {
      return is_jacobi<M, T> ? Outcome::indefinite_matrix : Outcome::indefinite_preconditioner;
    }
    T pq{};
    q = A * p;
    in_one_pass(assign(pq, lazy::dot(p, q)));
    if (!cycle.is_in_range(pq)) {
      return Outcome::not_finite;
    }
    if (watch.sees_fault(cycle.monitor.iterations(), p, q, pq) && !is_symmetric()) {
      return Outcome::not_symmetric;
    }
    if (std::real(pq) <= 0) {
      return Outcome::indefinite_matrix;
    }

    const Real alpha = rz / std::real(pq);
    T rr{};
    T next_rz{};
    if constexpr (is_jacobi<M, T>) {
      preconditioner.with_product(r, [&](const auto& z) {
        in_one_pass(assign(r, r - alpha * q), assign(rr, lazy::dot(r, r)),
                    assign(next_rz, lazy::dot(r, z)));
      });
    } else {
      in_one_pass(assign(r, r - alpha * q), assign(rr, lazy::dot(r, r)));
    }
    if (const std::optional<Outcome> outcome = cycle.step(rr)) {
      x += alpha * p;
      return outcome;
    }

    const auto advance = [&](const auto& z) {
      const Real beta = std::real(next_rz) / rz;
      in_one_pass(assign(x, x + alpha * p), assign(p, z + beta * p));
      rz = std::real(next_rz);
    };
    if constexpr (is_jacobi<M, T>) {
      preconditioner.with_product(r, advance);
    } else {
      cycle.precondition(preconditioner, r, q);
      in_one_pass(assign(next_rz, lazy::dot(r, q)));
      advance(q);
    }
  }
}

template <class E, class B, class X, class M>
Report solve_by_cg(const E& A, const B& b, X& x, M& preconditioner, Preconditioning kind,
                   const IterationOptions& options) {
  bool has_passed = false;
  const auto run = [&](const auto& F, auto& cycle, auto& scaled_preconditioner) {
    const auto is_symmetric = [&] {
      has_passed = has_passed || is_hermitian<ValueOf<X>>(F, scaled_preconditioner);
      return has_passed;
    };
    const std::optional<Outcome> ending = run_cg(F, cycle, scaled_preconditioner, is_symmetric);
    // In exact arithmetic, CG takes no more iterations than there are rows.
    const bool has_failed =
        ending == Outcome::indefinite_matrix ||
        (ending == Outcome::iteration_limit && cycle.monitor.iterations() >= F.rows());
    return has_failed && !is_symmetric() ? std::optional(Outcome::not_symmetric) : ending;
  };
  return solve_iteratively("cg", A, b, x, preconditioner, kind, options, run);
}

} // namespace detail

/// Solves A x = b, where A and the preconditioner are symmetric or Hermitian positive definite.
/// A stores both triangles, and is optimized unless it has been. x is the first guess; an empty
/// Vector stands for 0. The residual is |b - A x| / |b|. Throws ShapeError or LimitError. After
/// that, another exception or Outcome::not_finite, x is as it was.
template <detail::SparseMatrix E, detail::DenseColumn B, detail::DenseColumn X,
          Preconditioner<detail::ValueOf<X>> M>
[[nodiscard]] Report cg(const E& A, const B& b, X&& x, M&& preconditioner,
                        const IterationOptions& options = {}) {
  auto&& solution = detail::in_place(x);
  return detail::solve_by_cg(detail::in_memory(A), detail::in_memory(b), solution, preconditioner,
                             detail::Preconditioning::given, options);
}

/// Conjugate gradients with Jacobi's preconditioner.
template <detail::SparseMatrix E, detail::DenseColumn B, detail::DenseColumn X>
[[nodiscard]] Report cg(const E& A, const B& b, X&& x, const IterationOptions& options = {}) {
  detail::require_square("cg", A);
  const auto& matrix = detail::in_memory(A);
  auto&& solution = detail::in_place(x);
  const Jacobi<detail::ValueOf<X>> jacobi(matrix);
  return detail::solve_by_cg(matrix, detail::in_memory(b), solution, jacobi,
                             detail::Preconditioning::diagonal, options);
}

} // namespace spardial
