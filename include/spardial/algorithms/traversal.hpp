// Breadth-first search and shortest paths. Each step multiplies a sparse row, the frontier, by the
// graph, and so reads only the frontier's links.
#pragma once

#include <spardial/algorithms/checks.hpp>
#include <spardial/algorithms/report.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace spardial {
namespace detail {

template <class T, class E>
using Frontier = CsrMatrix<T, typename InMemory<E>::index_type, typename InMemory<E>::offset_type>;

/// A product with any other format would convert it at every step.
template <class E> decltype(auto) by_rows(const E& A) {
  using Rows = Frontier<ValueOf<E>, E>;
  if constexpr (std::same_as<E, Rows>) {
    return A;
  } else {
    return Rows(A);
  }
}

template <class E> std::int64_t require_node(const char* operation, const E& A, std::int64_t node) {
  const std::int64_t nodes = require_square(operation, A);
  if (node < 0 || node >= nodes) {
    throw ShapeError(std::string(operation) + ": the source is " + std::to_string(node) +
                     ", but the graph has " + std::to_string(nodes) + " nodes");
  }
  return nodes;
}

template <class Row> Row lone_node(std::int64_t nodes, std::int64_t node) {
  return Row::from_coo(1, nodes, {0}, {node}, {ValueOf<Row>{0}});
}

/// Whether a link of finite length leaves a reached node for one that seems out of reach.
template <class Links> bool has_overflowed(const Links& links, const Vector<double>& distances) {
  for (std::int64_t node = 0; node < links.rows(); ++node) {
    for (auto entry = links.offsets()[node]; entry < links.offsets()[node + 1]; ++entry) {
      if (std::isfinite(distances[node]) && std::isinf(distances[links.indices()[entry]]) &&
          std::isfinite(static_cast<double>(links.values()[entry]))) {
        return true;
      }
    }
  }
  return false;
}

} // namespace detail

struct SearchLevels : Report {
  /// The fewest links from the source to each node, or -1 if it was not reached.
  Vector<std::int64_t> levels;
};

/// Each stored entry (i, j) is a link from i to j, whatever its value. An iteration finds one
/// level, and the residual is the number of its nodes. Throws ShapeError unless A is square and has
/// the source.
template <detail::SparseMatrix E>
[[nodiscard]] SearchLevels bfs(const E& A, std::int64_t source,
                               const IterationOptions& options = {}) {
  const std::int64_t nodes = detail::require_node("bfs", A, source);
  detail::Monitor monitor("bfs", options, 0, detail::no_limit);
  const auto& links = detail::by_rows(A);
  Vector<std::int64_t> levels(nodes, -1);
  levels[source] = 0;
  const auto known = matrix_view(levels.data(), 1, nodes);
  const Semiring reach{[](auto a, auto b) { return max(a, b); },
                       [](auto node, auto /*link*/) { return node; }, 0};
  const auto is_new = [](auto /*node*/, auto level) { return select(level < 0, 1, 0); };
  auto frontier = detail::lone_node<detail::Frontier<int, E>>(nodes, source);
  const Report report = monitor.iterate(1, [&] {
    frontier = pruned(map(is_new, multiply(frontier, links, reach), known));
    for (const auto node : frontier.indices()) {
      levels[node] = monitor.iterations() + 1;
    }
    return static_cast<double>(frontier.nnz());
  });
  return {report, std::move(levels)};
}

struct Distances : Report {
  /// The length of the shortest path from the source to each node, or infinity if there is none.
  /// Minus infinity where a path can pass a negative cycle. All are NaN after Outcome::not_finite.
  Vector<double> distances;
};

/// The Bellman-Ford method. Each stored entry (i, j) is a link from i to j with that length, which
/// may be 0 or negative. Iteration k finds the paths of k links, and the residual is the number of
/// nodes that they bring closer. Throws ShapeError unless A is square and has the source.
template <detail::SparseMatrix E>
[[nodiscard]] Distances shortest_paths(const E& A, std::int64_t source,
                                       const IterationOptions& options = {}) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const std::int64_t nodes = detail::require_node("shortest_paths", A, source);
  detail::Monitor monitor("shortest_paths", options, 0, detail::no_limit);
  const auto& links = detail::by_rows(A);
  Vector<double> distances(nodes, infinity);
  distances[source] = 0;
  // A caller who reads only the distances must not take them for an answer.
  const auto not_finite = [&] {
    distances.fill(std::numeric_limits<double>::quiet_NaN());
    return Distances{monitor.report(Outcome::not_finite), std::move(distances)};
  };
  if (!std::isfinite(std::min(static_cast<double>(min(links)), 0.0))) {
    return not_finite();
  }
  const auto known = matrix_view(distances.data(), 1, nodes);
  const auto is_shorter = [](auto length, auto best) { return length < best; };
  auto frontier = detail::lone_node<detail::Frontier<double, E>>(nodes, source);
  detail::Frontier<double, E> reached;
  double farthest = 0;
  const auto advance = [&] {
    reached = multiply(frontier, links, min_plus);
    frontier = mask(pruned(map(is_shorter, reached, known)), reached);
    for (std::size_t entry = 0; entry < frontier.values().size(); ++entry) {
      distances[frontier.indices()[entry]] = frontier.values()[entry];
      farthest = std::max(farthest, std::abs(frontier.values()[entry]));
    }
  };
  std::optional<Outcome> outcome = monitor.judge(1);
  while (!outcome) {
    advance();
    outcome = monitor.step(static_cast<double>(frontier.nnz()));
    // A path that visits no node twice has fewer links than there are nodes.
    if (distances[source] < 0 || (frontier.nnz() > 0 && monitor.iterations() >= nodes)) {
      outcome = Outcome::negative_cycle;
    }
  }
  if (outcome == Outcome::negative_cycle) {
    // The last frontier lies behind negative cycles, and leads to all other nodes that do.
    frontier.fill(-infinity);
    for (const auto node : frontier.indices()) {
      distances[node] = -infinity;
    }
    while (frontier.nnz() > 0) {
      advance();
    }
  } else if (std::isinf(farthest) ||
             // No smaller distance can overflow when a finite length is added.
             (farthest >= 0x1p970 && outcome == Outcome::converged &&
              detail::has_overflowed(links, distances))) {
    return not_finite();
  }
  return {monitor.report(*outcome), std::move(distances)};
}

} // namespace spardial
