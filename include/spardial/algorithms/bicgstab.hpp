// The stabilised biconjugate gradient method, preconditioned on the right.
#pragma once

#include <spardial/algorithms/krylov.hpp>
#include <spardial/algorithms/random_probe.hpp>

namespace spardial {
namespace detail {

/// The assignments, and then z = M(r): in the same pass where M is Jacobi's.
template <class T, class M, class... Assignments>
void then_precondition(const Cycle<T>& cycle, M& preconditioner, const Vector<T>& r, Vector<T>& z,
                       const Assignments&... assignments) {
  if constexpr (is_jacobi<M, T>) {
    preconditioner.with_product(
        r, [&](const auto& product) { in_one_pass(assignments..., assign(z, product)); });
  } else {
    in_one_pass(assignments...);
    cycle.precondition(preconditioner, r, z);
  }
}

// An iteration is two products and five passes. Where a divisor is lost in rounding, a restart
// gives a new shadow residual; only one that fails at once is a breakdown.
template <class T, class E, class M>
std::optional<Outcome> run_bicgstab(const E& A, Cycle<T>& cycle, M& preconditioner,
                                    const Vector<T>& shadow) {
  Vector<T>& x = cycle.x;
  Vector<T>& r = cycle.r;
  Vector<T> p = r;
  Vector<T> y(r.size());
  Vector<T> z(r.size());
  Vector<T> v;
  Vector<T> t;
  const T shadow_squared = dot(shadow, shadow);
  const auto is_lost = [](T product, T left_squared, T right_squared) {
    return std::abs(product) <= Cycle<T>::epsilon * std::sqrt(std::abs(left_squared)) *
                                    std::sqrt(std::abs(right_squared));
  };
  cycle.precondition(preconditioner, p, y);
  const std::int64_t start = cycle.monitor.iterations();
  for (T rho = dot(shadow, r);;) {
    T shadow_v{};
    T vv{};
    v = A * y;
    in_one_pass(assign(shadow_v, lazy::dot(shadow, v)), assign(vv, lazy::dot(v, v)));
    if (!cycle.is_in_range(vv)) {
      return Outcome::not_finite;
    }
    if (is_lost(shadow_v, shadow_squared, vv)) {
      const bool has_moved = cycle.monitor.iterations() > start;
      return has_moved ? std::nullopt : std::optional(Outcome::orthogonal_direction);
    }

    const T alpha = rho / shadow_v;
    T rr{};
    then_precondition(cycle, preconditioner, r, z, assign(r, r - alpha * v),
                      assign(rr, lazy::dot(r, r)));
    T tr{};
    T tt{};
    if (!cycle.is_small(rr)) {
      t = A * z;
      in_one_pass(assign(tr, lazy::dot(t, r)), assign(tt, lazy::dot(t, t)));
    }
    if (tt == T{} || !cycle.is_in_range(tt)) {
      x += alpha * y;
      return cycle.step(rr);
    }

    // The best step is 0 where t is orthogonal to r, as for a skew matrix. Any other lets it go on.
    const T omega =
        is_lost(tr, tt, rr) ? T(std::sqrt(std::abs(rr)) / std::sqrt(std::abs(tt))) : tr / tt;
    T next_rho{};
    in_one_pass(assign(x, x + alpha * y + omega * z), assign(r, r - omega * t),
                assign(rr, lazy::dot(r, r)), assign(next_rho, lazy::dot(shadow, r)));
    if (const auto outcome = cycle.step(rr); outcome || is_lost(next_rho, shadow_squared, rr)) {
      return outcome;
    }
    const T beta = (next_rho / rho) * (alpha / omega);
    rho = next_rho;
    then_precondition(cycle, preconditioner, p, y, assign(p, r + beta * (p - omega * v)));
  }
}

template <class E, class B, class X, class M>
Report solve_by_bicgstab(const E& A, const B& b, X& x, M& preconditioner, Preconditioning kind,
                         const IterationOptions& options) {
  using T = ValueOf<X>;
  const auto run = [](const auto& F, Cycle<T>& cycle, auto& scaled_preconditioner) {
    const auto ending = run_bicgstab(F, cycle, scaled_preconditioner, Vector<T>(cycle.r));
    // The usual shadow fails at once on many a matrix with zeros on its diagonal.
    return ending == Outcome::orthogonal_direction
               ? run_bicgstab(F, cycle, scaled_preconditioner, random_probe<T>(F.rows(), 1))
               : ending;
  };
  return solve_iteratively("bicgstab", A, b, x, preconditioner, kind, options, run);
}

} // namespace detail

/// Solves A x = b for any square A. The arguments and the residual are as for cg().
template <detail::SparseMatrix E, detail::DenseColumn B, detail::DenseColumn X,
          Preconditioner<detail::ValueOf<X>> M>
[[nodiscard]] Report bicgstab(const E& A, const B& b, X&& x, M&& preconditioner,
                              const IterationOptions& options = {}) {
  auto&& solution = detail::in_place(x);
  return detail::solve_by_bicgstab(detail::in_memory(A), detail::in_memory(b), solution,
                                   preconditioner, detail::Preconditioning::given, options);
}

/// BiCGSTAB with Jacobi's preconditioner. A row with a zero on the diagonal counts with its largest
/// entry instead.
template <detail::SparseMatrix E, detail::DenseColumn B, detail::DenseColumn X>
[[nodiscard]] Report bicgstab(const E& A, const B& b, X&& x, const IterationOptions& options = {}) {
  detail::require_square("bicgstab", A);
  const auto& matrix = detail::in_memory(A);
  auto&& solution = detail::in_place(x);
  const Jacobi<detail::ValueOf<X>> jacobi(matrix);
  return detail::solve_by_bicgstab(matrix, detail::in_memory(b), solution, jacobi,
                                   detail::Preconditioning::diagonal_or_largest, options);
}

} // namespace spardial
