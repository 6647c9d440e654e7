// Runs consecutive kernels on one panel of rows at a time.
#pragma once

#include "backend/cpu/launch.hpp"

namespace spardial::detail {

/// The last step's result must have its arrays. The others' exist only panel by panel.
void run_pipeline(Frame& frame, std::span<const Step> steps,
                  std::span<const std::shared_ptr<const Executable>> launchers);

} // namespace spardial::detail
