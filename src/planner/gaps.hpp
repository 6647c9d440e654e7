// A gap is a stretch of a hypersparse dimension in which no operand has an entry. Most results do
// not depend on how long the gaps are.
#pragma once

#include "ir/graph/operations.hpp"

#include <optional>

namespace spardial::detail {

/// The length to which gaps can be cut without changing the expression's values. None where a sum
/// has terms other than 0 in them. Dimensions longer than `affordable` are hypersparse.
std::optional<std::int64_t> min_gap(Value expression, std::int64_t affordable);

} // namespace spardial::detail
