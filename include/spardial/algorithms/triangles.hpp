// Counting a graph's triangles.
#pragma once

#include <spardial/algorithms/checks.hpp>
#include <spardial/algorithms/report.hpp>

#include <algorithm>
#include <vector>

namespace spardial {
namespace detail {

/// A view of some rows of a matrix, which borrows `offsets`.
template <class Matrix>
auto view_rows(const Matrix& L, std::int64_t first, std::int64_t last,
               std::vector<typename Matrix::offset_type>& offsets) {
  const auto start = L.offsets()[first];
  offsets.assign(L.offsets().begin() + first, L.offsets().begin() + last + 1);
  for (auto& offset : offsets) {
    offset -= start;
  }
  return csr_view(last - first, L.cols(), offsets, L.indices().data() + start,
                  L.values().data() + start, unchecked);
}

/// The pattern of a square matrix, without the nodes that have no links.
template <class Pattern, class E> Pattern linked_nodes_only(const E& A) {
  using Index = typename E::index_type;
  const CooMatrix<std::int64_t, Index, typename E::offset_type> links = ones_like<std::int64_t>(A);
  std::vector<Index> from(links.indices(0).begin(), links.indices(0).end());
  std::vector<Index> to(links.indices(1).begin(), links.indices(1).end());
  std::vector<Index> nodes = from;
  nodes.insert(nodes.end(), to.begin(), to.end());
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  for (std::vector<Index>* ends : {&from, &to}) {
    for (Index& node : *ends) {
      node = static_cast<Index>(std::ranges::lower_bound(nodes, node) - nodes.begin());
    }
  }
  return Pattern::from_coo(std::ssize(nodes), std::ssize(nodes), from, to, links.values());
}

/// A CSR matrix has an offset for each node, which a hypersparse graph cannot afford.
template <class Pattern, class E> Pattern compact_pattern(const E& A) {
  if constexpr (FormatOf<E>::levels[0].kind != LevelKind::dense) {
    if (A.rows() > std::int64_t{1} << 20U && A.rows() / 8 > A.nnz()) {
      return linked_nodes_only<Pattern>(A);
    }
  }
  return ones_like<std::int64_t>(A);
}

} // namespace detail

struct TriangleCount : Report {
  std::int64_t triangles = 0;
};

/// Each stored entry joins two nodes, whatever its value and direction; loops are ignored. An
/// iteration is a sixteenth of the nodes, but at least 65,536, and the residual is the number left.
/// In a hypersparse matrix, only the nodes with links count. Throws ShapeError unless A is square.
template <detail::SparseMatrix E>
[[nodiscard]] TriangleCount count_triangles(const E& A, const IterationOptions& options = {}) {
  using Offset = typename detail::InMemory<E>::offset_type;
  using Pattern = CsrMatrix<std::int64_t, typename detail::InMemory<E>::index_type, Offset>;
  detail::require_square("count_triangles", A);
  detail::Monitor monitor("count_triangles", options, 0, detail::no_limit);
  Pattern L = detail::compact_pattern<Pattern>(detail::in_memory(A));
  const std::int64_t nodes = L.rows();
  L = Pattern(tril(L, -1)) + Pattern(transpose(triu(L, 1)));
  L.fill(1);

  const std::int64_t step = std::max<std::int64_t>((nodes + 15) / 16, std::int64_t{1} << 16U);
  std::vector<Offset> offsets;
  std::int64_t triangles = 0;
  std::int64_t done = 0;
  const Report report = monitor.iterate(static_cast<double>(nodes), [&] {
    const std::int64_t first = std::exchange(done, std::min(done + step, nodes));
    const auto rows = detail::view_rows(L, first, done, offsets);
    triangles += sum(mask(rows, rows * L));
    return static_cast<double>(nodes - done);
  });
  return {report, triangles};
}

} // namespace spardial
