// The extents that a new dense result needs, read from a site's plans. This spares a call such as
// `Vector y = A * x` the inference of shapes.
#pragma once

#include "storage/owned_tensor.hpp"

#include <spardial/detail/graph.hpp>

#include <optional>

namespace spardial::detail {

/// None unless the site stores to a dense owner of other extents, and a listed plan would take the
/// operands.
std::optional<Point> known_result_extents(const CallSite& site, Arguments arguments);

} // namespace spardial::detail
