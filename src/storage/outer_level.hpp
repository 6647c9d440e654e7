// Converts the outer coordinates of a plain matrix from one form to another.
#pragma once

#include "storage/matrix_arrays.hpp"

namespace spardial::detail {

/// Writes the outer coordinate of each entry of a matrix that has offsets.
void expand_outer_level(const MatrixArrays& matrix, IntegerWriter coordinates);

/// Allocates and fills all arrays of `result` but its inner indices and values. The matrix has the
/// same orientation, and its outer coordinates are sorted.
void copy_outer_level(const MatrixArrays& matrix, OwnedTensor& result);

} // namespace spardial::detail
