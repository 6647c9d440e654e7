// Conversions of f16 in integer arithmetic, for devices that have neither the type nor a library.
#pragma once

#include "compiler/emit/emitter.hpp"

namespace spardial::compiler {

/// From the bits, as a u32, to an f32.
Val half_from_bits(Emitter& e, Val bits);

/// From an f32 to the bits, as a u32. To nearest, ties to even.
Val half_to_bits(Emitter& e, Val single);

} // namespace spardial::compiler
