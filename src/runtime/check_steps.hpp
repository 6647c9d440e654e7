// The steps of a plan that refuse values.
#pragma once

#include "backend/backend.hpp"

namespace spardial::detail {

void run_check(const Backend& backend, Frame& frame, const Step& step);

} // namespace spardial::detail
