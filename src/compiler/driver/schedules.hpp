// The schedules of each kind of target.
#pragma once

#include "compiler/emit/schedule.hpp"

#include <span>

namespace spardial::kernels {

/// Where several match an operation, the first applies.
std::span<const Schedule* const> schedules_for(const compiler::Target& target);

} // namespace spardial::kernels
