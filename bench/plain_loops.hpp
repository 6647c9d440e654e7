// Peers for the operations that Eigen lacks, as one would write them by hand.
#pragma once

#include "sparse_answers.hpp"

#include <cstdint>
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

} // namespace bench
