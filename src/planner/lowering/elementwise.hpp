// Element-wise operations on more sparse operands than one kernel merges in that way.
#pragma once

#include "planner/lowering/lowerer.hpp"

namespace spardial::detail {

/// The minimum or maximum of two terms, with 0 where one is absent.
Formula extremum_of_pair(Lowerer& lowerer, Function function, std::vector<Term> pair,
                         const Loops& axes);

/// A function of three or more sparse terms, and any dense ones, where all are present.
Formula map_on_common_pattern(Lowerer& lowerer, std::vector<Term> inputs, const Loops& axes,
                              const Fusion::Join& join);

} // namespace spardial::detail
