// Vectors of complex numbers, which MLIR lacks. One is a real vector of twice the lanes, with the
// parts side by side as in memory. Only the Emitter needs these functions.
#pragma once

#include "compiler/emit/emitter.hpp"

namespace spardial::compiler {

/// Whether a scalar, or the elements of a buffer, have MLIR's complex type.
bool has_complex_type(Val value);

/// A buffer of complex numbers as one of their parts, in which positions are twice as large.
Val buffer_of_parts(Val buffer);

/// A condition or mask with each lane twice. None stays none.
Val for_both_parts(Val condition);

/// Complex numbers from vectors of their real and imaginary parts.
Val interleave_parts(Val real, Val imag);

Val complex_from_lanes(const Vals& scalars);
Val complex_lane(Val vector, int position);

/// The root or the exponential of a complex scalar or vector.
Val call_on_parts(Function function, Val z);

/// Emitter::call where an operand is a vector. Each lane gets what a scalar would, with no FMA:
/// that would leave z * conj(z) an imaginary part, and change what overflows.
Val call_on_complex_vectors(Function function, ElementType type, Vals operands);

} // namespace spardial::compiler
