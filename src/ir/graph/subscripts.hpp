// NumPy's einsum notation.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace spardial::detail {

/// One character for each dimension. Those that "..." stands for are numbered from 1, rightmost
/// first, and so are no letters.
struct Subscripts {
  std::vector<std::string> inputs;
  std::string output;
};

/// Throws ParseError for a bad string, and ShapeError where it does not suit the operands' ranks.
Subscripts parse_subscripts(std::string_view text, std::span<const int> ranks);

} // namespace spardial::detail
