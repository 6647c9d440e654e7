// From the names that `--target` and `--gpu` take to the targets of the compiler.
#pragma once

#include "ir/device_targets.hpp"
#include "ir/library_call.hpp"

#include <string>
#include <vector>

namespace spardial::detail {

/// Those of a `--target` other than cpu that `gpus` name, or all for "all". Where cuSPARSE is asked
/// for, they are the ones for what it lacks. Throws DeviceError for a GPU of another target.
std::vector<const DeviceTarget*> generated_targets(std::string_view target,
                                                   const std::vector<std::string>& gpus);

/// Nothing unless, for that `--target`, the statement takes the library path.
std::optional<LibraryCall> library_call_for(std::string_view target, const Statement& statement);

} // namespace spardial::detail
