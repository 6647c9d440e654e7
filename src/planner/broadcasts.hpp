// Vectors that a front end has broadcast to matrices.
#pragma once

#include <spardial/detail/graph_builder.hpp>

namespace spardial::detail {

/// Turns the element-wise product of a sparse matrix and a repeated vector into a scaling of its
/// rows or columns. A kernel then knows which of its loops the vector ignores.
TypedGraph scale_by_broadcasts(const TypedGraph& graph);

} // namespace spardial::detail
