// The horizontal reduction of several vectors at once.
#pragma once

#include "compiler/emit/point_emitter.hpp"

namespace spardial::compiler {

/// A vector with a lane for each of the partial results, whose number is a power of two. It takes
/// fewer shuffles than narrowing them one by one.
Val narrow_each(PointEmitter& points, Vals partials);

} // namespace spardial::compiler
