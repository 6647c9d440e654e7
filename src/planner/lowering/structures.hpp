// Forming the matrices that are made of others.
#pragma once

#include "planner/lowering/lowerer.hpp"

namespace spardial::detail {

/// Any operation of Form::structure.
Formula lower_structure(Lowerer& lowerer, Value value, const Loops& axes, Use use);

/// A block or a factor over one loop or two. Over two, a vector is a column.
Term lower_part(Lowerer& lowerer, Value part, const Loops& axes);

/// The sorted load of the one triangle that a symmetric matrix is made of, which is checked.
Formula lower_triangle_of(Lowerer& lowerer, Value symmetric, const Loops& axes);

/// That load transposed, and for a Hermitian matrix conjugated.
Formula mirror_of(Value symmetric, Formula triangle);

/// Dense terms one after another along a loop. Each has a loop of its own in that place.
Formula concatenate(Lowerer& lowerer, std::vector<Term> parts, const Loops& axes, int loop,
                    ElementType type, Use use);

/// A dense load in which two loops, the outer one first, run over one of its own.
Formula split_loop(Lowerer& lowerer, const Formula& load, int loop, int outer, int inner);

/// The destination if steps may fill it, or else a dense temporary.
Formula dense_target(Lowerer& lowerer, ElementType type, const Loops& axes, Use use);

} // namespace spardial::detail
