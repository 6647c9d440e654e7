// Running joined steps panel by panel.
#pragma once

#include "runtime/execute/compiled_plan.hpp"
#include "runtime/execute/frame.hpp"

namespace spardial::detail {

/// Runs the steps from `first` to `last`. The last one's result has its arrays already.
void run_pipeline(const CompiledPlan& compiled, int first, int last, Frame& frame);

} // namespace spardial::detail
