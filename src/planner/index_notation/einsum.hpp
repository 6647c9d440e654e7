// An einsum as a sequence of contractions.
#pragma once

#include "planner/index_notation/fusion.hpp"

namespace spardial::detail {

/// Where a value goes next.
enum class Use : std::uint8_t { operand, dense_destination, sparse_destination };

/// The sum over all loops but `axes` of the product of the factors, none of which repeats a loop
/// unless it is a dense load. The result is sparse if the sparse factors span it, or if there are
/// any and it goes to a sparse destination.
Formula plan_einsum(std::vector<Term> factors, const Loops& axes, Use use, ElementType type,
                    Fusion& fusion, StepBuilder& steps, ShapeEnvironment& shapes);

} // namespace spardial::detail
