// The form of X * transpose(F), as a pruned layer has it. The planner and the schedule must agree
// on it.
#pragma once

#include "ir/statement.hpp"

#include <functional>

namespace spardial::detail {

/// For Y(t,i) = epilogue(reduce_j term(F(i,j), X(t,j), ...)), the load of X. Null unless F is CSR,
/// X is contiguous along j, Y is contiguous along i, and t indexes nothing else in the terms.
const Formula* layer_input(const Formula& value, const Access& result,
                           const std::function<Access(const Formula&)>& access);
const Formula* layer_input(const Statement& statement);

} // namespace spardial::detail
