// The columns of an optimized matrix, which a search reads as the links into each node.
#pragma once

#include <spardial/detail/descriptor.hpp>
#include <spardial/detail/export.hpp>

namespace spardial::detail {

/// The matrix as CSC, which is made when it is first needed, and then kept.
SPARDIAL_API const RankedDescriptor<2>& matrix_by_columns(const Descriptor& packed);

} // namespace spardial::detail
