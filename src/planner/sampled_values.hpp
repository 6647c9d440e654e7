// Finds the dense values that are read only at the entries of a sparse tensor. Computing one there
// costs those entries, where storing it would cost all of its elements.
#pragma once

#include <spardial/detail/graph_builder.hpp>

namespace spardial::detail {

/// Whether a node needs of an input only the element that it is computing.
bool reads_elementwise(Value user, int position);

/// Whether a value is dense, and a kernel can compute any of its elements without the others.
bool can_be_sampled(Value value);

/// Where a formula applies to a sparse tensor and to dense products, masks the products by it.
TypedGraph mask_sampled_products(const TypedGraph& graph);

} // namespace spardial::detail
