// Sums a list of a mesh's element matrices, without first moving all their entries.
#pragma once

#include "storage/matrix_arrays.hpp"

#include <optional>

namespace spardial::detail {

/// Sums the repeats of a list of small dense matrices, each listed by rows or each by columns. The
/// result is CSR or CSC, as those are listed, and is sorted if that is the destination's
/// orientation. Returns nothing if the list does not look like this. Any list gives the right
/// result.
std::optional<OwnedTensor> assemble_elements(const WantedMatrix& destination, MatrixArrays list);

} // namespace spardial::detail
