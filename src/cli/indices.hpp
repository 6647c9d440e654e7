// The indices that an einsum gives each of its tensors.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace spardial::cli {

struct Indices {
  std::vector<std::string> operands;
  std::string result;
};

/// Splits an einsum's subscripts. Mistakes are left to the runtime, which reports their position.
/// Throws ParseError for "...", which leaves the ranks open.
Indices split_indices(std::string_view subscripts);

} // namespace spardial::cli
