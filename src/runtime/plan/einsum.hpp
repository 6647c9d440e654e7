// An einsum as a sequence of contractions.
#pragma once

#include "runtime/plan/fusion.hpp"

namespace spardial::detail {

/// The sum over all loops but `axes` of the product of the factors, none of which repeats a loop
/// unless it is a dense load. The result is sparse if the sparse factors span it, or, with
/// `prefer_sparse`, if there are any.
Formula plan_einsum(std::vector<Term> factors, const Loops& axes, bool prefer_sparse, Fusion& fusion,
                    StepBuilder& steps, Facts& facts);

} // namespace spardial::detail
