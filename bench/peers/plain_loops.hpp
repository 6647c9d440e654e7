// Peers for the operations that Eigen lacks, as one would write them by hand.
#pragma once

#include "support/sparse_answers.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace bench {

struct PlainCsr {
  std::vector<std::int32_t> offsets;
  std::vector<std::int32_t> indices;
  std::vector<double> values;
};

inline CsrArrays csr_arrays(const PlainCsr& matrix) {
  return {matrix.offsets, matrix.indices, matrix.values};
}

/// The entries of A * B that M stores too. All three are square.
PlainCsr masked_product(const CsrArrays& M, const CsrArrays& A, const CsrArrays& B);

/// The triangles of the graph whose strictly lower part is L. It reads no values.
std::int64_t count_triangles(const CsrArrays& L);

/// Borrowed arrays of a CSF tensor.
struct CsfArrays {
  struct Level {
    std::span<const std::int32_t> offsets;
    std::span<const std::int32_t> indices;
  };
  std::vector<Level> levels{};
  std::span<const double> values;
};

inline constexpr int mttkrp_width = 32;

/// MTTKRP in the first mode, at rank 3 or 4. There is a row-major factor for each other mode.
void mttkrp(const CsfArrays& tensor, std::span<const double* const> factors,
            std::span<double> result, int threads);

} // namespace bench
