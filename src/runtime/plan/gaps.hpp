// A gap is a stretch of a vast dimension in which no operand has an entry. Most results do not
// depend on how long the gaps are.
#pragma once

#include "runtime/plan/syntax_tree.hpp"

#include <optional>

namespace spardial::detail {

/// The length to which gaps can be cut without changing the expression's values. None where a sum
/// has terms other than 0 in them. Dimensions longer than `affordable` are vast.
std::optional<std::int64_t> least_gap(const Syntax& expression, const Assignment& assignment,
                                      Arguments arguments, std::int64_t affordable);

} // namespace spardial::detail
