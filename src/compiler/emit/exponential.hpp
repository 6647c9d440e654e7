// exp as plain arithmetic, which works on vectors and on devices, where a call of libm cannot.
#pragma once

#include "compiler/emit/emitter.hpp"

#include <utility>

namespace spardial::compiler {

/// The exponential of an f32 or an f64. It is within 2 units in the last place, and has the same
/// bits in a scalar as in any lane. `tail` is what rounding took from x, if that is known.
Val emit_exponential(Emitter& e, Val x, ElementType type, Val tail = {});

/// ln 2 in two parts. The product of the first with any exponent of the type is exact.
std::pair<double, double> parts_of_ln2(ElementType type);

} // namespace spardial::compiler
