// The check that two sparse results agree, whichever library holds them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace bench {

/// Borrowed arrays of a CSR matrix.
struct CsrArrays {
  std::span<const std::int32_t> offsets;
  std::span<const std::int32_t> indices;
  std::span<const double> values;

  [[nodiscard]] std::size_t rows() const { return offsets.size() - 1; }
};

/// Of SparDial's CSR matrix, or of Eigen's compressed row-major one.
template <class Matrix> CsrArrays csr_arrays(const Matrix& matrix) {
  if constexpr (requires { matrix.offsets(); }) {
    return {matrix.offsets(), matrix.indices(), matrix.values()};
  } else {
    static_assert(Matrix::IsRowMajor);
    const auto entries = static_cast<std::size_t>(matrix.nonZeros());
    return {{matrix.outerIndexPtr(), static_cast<std::size_t>(matrix.rows()) + 1},
            {matrix.innerIndexPtr(), entries},
            {matrix.valuePtr(), entries}};
  }
}

/// Throws std::runtime_error unless the patterns are equal, in the same order, and the values are
/// within their row's tolerance. An infinite tolerance accepts any value.
void compare_sparse(const CsrArrays& ours, const CsrArrays& theirs, const std::string& peer,
                    const std::function<double(std::size_t row)>& tolerance_of);

} // namespace bench
