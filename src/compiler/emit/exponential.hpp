// exp as plain arithmetic, which works on vectors and on devices, where a call of libm cannot.
#pragma once

#include "compiler/emit/emitter.hpp"

namespace spardial::compiler {

/// Of an f32 or an f64. Within 2 units in the last place, and the same bits in a scalar as in any
/// lane.
Val emit_exponential(Emitter& e, Val x, ElementType type);

} // namespace spardial::compiler
