// The CP decomposition of a sparse tensor, by alternating least squares.
#pragma once

#include <spardial/algorithms/checks.hpp>
#include <spardial/algorithms/report.hpp>

#include <algorithm>
#include <array>
#include <random>
#include <utility>

namespace spardial {

/// X(i,j,...) is about the sum over r of weights(r) * factors[0](i,r) * factors[1](j,r) * ...
template <class T, int Rank> struct CpDecomposition : Report {
  Vector<T> weights;
  /// Each column has norm 1. That of a component which the others make redundant is 0.
  std::array<Matrix<T>, Rank> factors;
};

namespace detail {

/// As "abc,ar,cr->br", for mode 1 of 3.
inline std::string mttkrp_subscripts(std::size_t rank, std::size_t mode) {
  const std::string axes = std::string("abcdefgh").substr(0, rank);
  std::string subscripts = axes;
  for (const char axis : axes) {
    subscripts += axis == axes[mode] ? "" : std::string{',', axis, 'r'};
  }
  return subscripts + "->" + axes[mode] + 'r';
}

/// The inverse of a small positive semi-definite matrix whose diagonal is at most 1, by
/// Gauss-Jordan elimination. A row and column that depend on earlier ones become 0.
template <class T> Matrix<T> invert_gram(Matrix<T> G) {
  const T min_pivot = std::pow(std::numeric_limits<T>::epsilon(), T{2} / 3);
  const std::int64_t size = G.rows();
  for (std::int64_t k = 0; k < size; ++k) {
    const T inverse = G(k, k) > min_pivot ? 1 / G(k, k) : 0;
    G(k, k) = 1;
    for (std::int64_t j = 0; j < size; ++j) {
      G(k, j) *= inverse;
    }
    for (std::int64_t i = 0; i < size; ++i) {
      const T factor = i == k ? 0 : std::exchange(G(i, k), 0);
      for (std::int64_t j = 0; j < size; ++j) {
        G(i, j) -= factor * G(k, j);
      }
    }
  }
  return G;
}

/// Gives a factor columns of norm 1, and keeps its Gram matrix in step. Returns the old norms.
template <class T> Vector<T> normalise(Matrix<T>& factor, Matrix<T>& gram) {
  Vector<T> norms = sqrt(diagonal(gram));
  const Vector<T> scales = map([](auto size) { return select(size == 0, 0, 1 / size); }, norms);
  factor = scale_cols(factor, scales);
  gram = scale_rows(scale_cols(gram, scales), scales);
  return norms;
}

} // namespace detail

/// Fits so many components to a sparse tensor whose absent entries are 0, starting from factors
/// that the seed decides. The residual is |X - model| / |X|, and the tolerance bounds its change in
/// an iteration. Throws ShapeError unless there is at least one component.
template <class E>
  requires(SparseOperand<E> && (detail::Stored<E> || detail::is_expression<E>) && E::rank >= 2 &&
           std::floating_point<detail::FloatingOf<detail::ValueOf<E>>>)
[[nodiscard]] auto cp_als(const E& tensor, std::int64_t components,
                          const IterationOptions& options = {}, std::uint64_t seed = 1) {
  using T = detail::FloatingOf<detail::ValueOf<E>>;
  constexpr std::size_t rank = E::rank;
  if (components < 1) {
    throw ShapeError("cp_als: there are " + std::to_string(components) +
                     " components, but must be at least 1");
  }
  const auto& X = detail::in_memory(tensor);
  detail::Monitor monitor("cp_als", options, 1e-5, 100);
  CpDecomposition<T, E::rank> model;
  auto& factors = model.factors;
  std::array<Matrix<T>, rank> grams;
  // The standard fixes an engine's numbers, but not a distribution's.
  std::mt19937_64 random(seed);
  for (std::size_t mode = 0; mode < rank; ++mode) {
    factors[mode] = Matrix<T>(X.extent(static_cast<int>(mode)), components);
    std::ranges::generate(factors[mode], [&] {
      return static_cast<T>(static_cast<double>(random() >> 11U) * 0x1p-53);
    });
    grams[mode] = transpose(factors[mode]) * factors[mode];
    detail::normalise(factors[mode], grams[mode]);
  }
  model.weights = Vector<T>(components);

  const auto largest = static_cast<T>(max(abs(X)));
  const bool has_size = largest > 0 && std::isfinite(largest);
  const double size = has_size ? largest * static_cast<double>(norm(X / largest)) : 1;
  double residual = has_size ? 1 : largest;
  // The factors are fitted to X / |X|, so that their Gram matrices neither overflow nor vanish.
  const auto scale = static_cast<T>(1 / size);
  Matrix<T> projected;
  Matrix<T> others(components, components);
  const auto update = [&]<std::size_t... k>(std::size_t mode, std::index_sequence<k...>) {
    projected = einsum(detail::mttkrp_subscripts(rank, mode), X, factors[k < mode ? k : k + 1]...);
    others.fill(1);
    ((others = hadamard(others, grams[k < mode ? k : k + 1])), ...);
    projected *= scale;
    factors[mode] = projected * detail::invert_gram(others);
    grams[mode] = transpose(factors[mode]) * factors[mode];
    if (mode + 1 == rank) {
      // |X - model|^2 = |X|^2 - 2 <X, model> + |model|^2, none of which needs the model's entries.
      const double inner = dot(projected, factors[mode]);
      const double square = dot(others, grams[mode]);
      residual = std::sqrt(std::abs(1 + square - (2 * inner)));
    }
    model.weights = static_cast<T>(size) * detail::normalise(factors[mode], grams[mode]);
  };
  std::optional<Outcome> outcome = monitor.judge(residual);
  while (!outcome) {
    const double before = residual;
    for (std::size_t mode = 0; mode < rank; ++mode) {
      update(mode, std::make_index_sequence<rank - 1>());
    }
    outcome = monitor.step(residual);
    // A random start explains so little that the first change says nothing.
    if (monitor.iterations() > 1 && std::abs(before - residual) <= monitor.tolerance()) {
      outcome = Outcome::converged;
    }
  }
  if (outcome == Outcome::not_finite || !std::ranges::all_of(model.weights, detail::is_finite<T>)) {
    // A caller who reads only the model must not take it for an answer.
    model.weights.fill(std::numeric_limits<T>::quiet_NaN());
    outcome = Outcome::not_finite;
  }
  static_cast<Report&>(model) = monitor.report(*outcome);
  return model;
}

} // namespace spardial
