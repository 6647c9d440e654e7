// NumPy's einsum notation.
#pragma once

#include <spardial/detail/graph_builder.hpp>

#include <span>
#include <string_view>

namespace spardial::detail {

/// Throws ParseError for a bad string, and ShapeError where it does not suit the operands' ranks.
Subscripts parse_subscripts(std::string_view text, std::span<const int> ranks);

} // namespace spardial::detail
