// The formats of the sparse temporaries that a front end has not asked for by name.
#pragma once

#include <spardial/detail/graph_builder.hpp>

namespace spardial::detail {

/// The type in which a value is stored without a conversion, where its operands have one in common.
/// Otherwise its default.
TensorType natural_type(Value value);

/// Leaves a matrix whose elements are cast to another type in the format that it has.
TypedGraph keep_formats_of_casts(const TypedGraph& graph);

} // namespace spardial::detail
