// Conversions among CSR, DCSR and COO in either orientation, by counting and copying.
#pragma once

#include "storage/matrix_arrays.hpp"

#include <optional>

namespace spardial::detail {

/// Converts a plain matrix, whose indices may be unsorted or repeated, to a plain type. Returns
/// nothing if the extents are too large for a counting sort's keys.
std::optional<OwnedTensor> convert_matrix(const WantedMatrix& destination,
                                          const MatrixArrays& matrix);

/// As above, for a matrix that may have gaps between its segments.
std::optional<OwnedTensor> convert_matrix(const WantedMatrix& destination, const TensorType& type,
                                          const Descriptor& matrix);

/// Converts a plain matrix without gaps, and leaves its entries in their order. The destination is
/// COO, or else has the orientation of the matrix, which then is sorted. The inner indices and the
/// values are taken from `owner` where that has them, and otherwise copied.
OwnedTensor convert_in_order(WantedMatrix destination, const MatrixArrays& matrix,
                             OwnedTensor* owner);

/// Gives a sorted plain matrix the form and the offset type of a destination with its orientation
/// and its index type. The inner indices and the values are not copied.
OwnedTensor change_outer_form(const WantedMatrix& destination, OwnedTensor matrix);

/// Whether a matrix's entries are sorted and unique.
bool is_ordered(const MatrixArrays& matrix);

} // namespace spardial::detail
