// Moves masks inwards, through element-wise operations, until they meet the products below.
// mask(M, A - U * V) then costs M's entries, and not a dense matrix.
#pragma once

#include <spardial/detail/graph_builder.hpp>

namespace spardial::detail {

TypedGraph push_masks(const TypedGraph& graph);

/// How many of a node's first inputs it combines element by element. A mask passes into those.
int elementwise_inputs(Value value);

/// Whether computing all of a value may take far more than reading its operands.
bool may_fill_in(Value value);

} // namespace spardial::detail
