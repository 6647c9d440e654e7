// exp in single precision as plain arithmetic, which works on vectors where a call of libm cannot.
#pragma once

#include "compiler/emitter.hpp"

namespace spardial::compiler {

/// Within 2 units in the last place, and the same bits in a scalar as in any lane.
Val emit_exponential(Emitter& e, Val x);

} // namespace spardial::compiler
