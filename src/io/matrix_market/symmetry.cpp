#include "io/matrix_market/symmetry.hpp"

#include "io/matrix_market/header.hpp"
#include "support/caller.hpp"

#include <fmt/format.h>

namespace spardial::io {

void fail_on_diagonal(const LineReader& lines, MatrixMarketSymmetry symmetry, std::int64_t row) {
  lines.fail(fmt::format("the matrix is marked {0}, but its diagonal entry ({1},{1}) is not {2}; "
                         "correct the entry or the header",
                         name_of(symmetry), row + 1,
                         symmetry == MatrixMarketSymmetry::hermitian ? "real" : "0"));
}

void fail_on_mirror_image(const LineReader& lines, std::int64_t row, std::int64_t col) {
  lines.fail(fmt::format("the matrix is skew-symmetric, but the element type cannot hold the "
                         "negative of entry ({},{}); {}",
                         row + 1, col + 1,
                         in_callers_terms("read the file into a tensor of a wider, signed type",
                                          "use a wider, signed --type")));
}

} // namespace spardial::io
