// Running joined steps panel by panel.
#pragma once

#include "backend/frame.hpp"
#include "runtime/compiled_plan.hpp"

namespace spardial::detail {

/// Runs the steps from `first` to `last`. The last one's result has its arrays already.
void run_pipeline(const CompiledPlan& compiled, int first, int last, Frame& frame);

} // namespace spardial::detail
