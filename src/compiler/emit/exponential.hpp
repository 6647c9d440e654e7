// exp as plain arithmetic, which works on vectors and on devices, where a call of libm cannot.
#pragma once

#include "compiler/emit/emitter.hpp"

namespace spardial::compiler {

/// The exponential of an f32 or an f64. It is within 2 units in the last place, and has the same
/// bits in a scalar as in any lane.
Val emit_exponential(Emitter& e, Val x, ElementType type);

} // namespace spardial::compiler
