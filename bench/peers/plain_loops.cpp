#include "peers/plain_loops.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <ranges>

namespace bench {
namespace {

auto entries_of(const CsrArrays& matrix, std::size_t row) {
  return std::views::iota(static_cast<std::size_t>(matrix.offsets[row]),
                          static_cast<std::size_t>(matrix.offsets[row + 1]));
}

std::size_t column_of(const CsrArrays& matrix, std::size_t entry) {
  return static_cast<std::size_t>(matrix.indices[entry]);
}

using FactorRow = std::array<double, mttkrp_width>;

/// The sum over the children of `parent`, which lie `depth` levels above the values.
template <std::size_t depth>
FactorRow sum_below(const CsfArrays& tensor, std::span<const double* const> factors,
                    std::size_t parent) {
  const std::size_t level = factors.size() - depth;
  const auto [offsets, indices] = tensor.levels[level];
  FactorRow sum{};
  for (auto child = static_cast<std::size_t>(offsets[parent]);
       child < static_cast<std::size_t>(offsets[parent + 1]); ++child) {
    const double* row = factors[level - 1] + (std::ptrdiff_t{indices[child]} * mttkrp_width);
    if constexpr (depth == 0) {
      for (std::size_t r = 0; r < sum.size(); ++r) {
        sum[r] += tensor.values[child] * row[r];
      }
    } else {
      const FactorRow below = sum_below<depth - 1>(tensor, factors, child);
      for (std::size_t r = 0; r < sum.size(); ++r) {
        sum[r] += below[r] * row[r];
      }
    }
  }
  return sum;
}

} // namespace

PlainCsr masked_product(const CsrArrays& M, const CsrArrays& A, const CsrArrays& B) {
  enum class Column : std::uint8_t { masked_out, allowed, reached };
  std::vector<Column> columns(M.rows(), Column::masked_out);
  std::vector<double> sums(M.rows());
  PlainCsr C;
  C.offsets.reserve(M.rows() + 1);
  C.offsets.push_back(0);
  for (std::size_t row = 0; row < M.rows(); ++row) {
    for (const std::size_t entry : entries_of(M, row)) {
      columns[column_of(M, entry)] = Column::allowed;
    }
    for (const std::size_t left : entries_of(A, row)) {
      for (const std::size_t right : entries_of(B, column_of(A, left))) {
        if (const std::size_t col = column_of(B, right); columns[col] != Column::masked_out) {
          columns[col] = Column::reached;
          sums[col] += A.values[left] * B.values[right];
        }
      }
    }
    for (const std::size_t entry : entries_of(M, row)) {
      const std::size_t col = column_of(M, entry);
      if (columns[col] == Column::reached) {
        C.indices.push_back(M.indices[entry]);
        C.values.push_back(sums[col]);
        sums[col] = 0;
      }
      columns[col] = Column::masked_out;
    }
    C.offsets.push_back(static_cast<std::int32_t>(C.indices.size()));
  }
  return C;
}

std::int64_t count_triangles(const CsrArrays& L) {
  std::vector<std::uint8_t> is_neighbour(L.rows());
  std::int64_t triangles = 0;
  for (std::size_t node = 0; node < L.rows(); ++node) {
    for (const std::size_t edge : entries_of(L, node)) {
      is_neighbour[column_of(L, edge)] = 1;
    }
    for (const std::size_t edge : entries_of(L, node)) {
      for (const std::size_t next_edge : entries_of(L, column_of(L, edge))) {
        triangles += is_neighbour[column_of(L, next_edge)];
      }
    }
    for (const std::size_t edge : entries_of(L, node)) {
      is_neighbour[column_of(L, edge)] = 0;
    }
  }
  return triangles;
}

void mttkrp(const CsfArrays& tensor, std::span<const double* const> factors,
            std::span<double> result, int threads) {
  const auto rows = tensor.levels.front().indices;
  if (rows.size() * mttkrp_width < result.size()) {
    std::ranges::fill(result, 0);
  }
#pragma omp parallel for num_threads(threads) schedule(dynamic, 64)
  for (std::size_t slice = 0; slice < rows.size(); ++slice) {
    const FactorRow sum = factors.size() == 2 ? sum_below<1>(tensor, factors, slice)
                                              : sum_below<2>(tensor, factors, slice);
    std::ranges::copy(sum, result.begin() + (std::ptrdiff_t{rows[slice]} * mttkrp_width));
  }
}

} // namespace bench
