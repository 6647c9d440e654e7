// Plans and their kernels' code, for people.
#pragma once

#include "planner/plan/plan.hpp"

namespace spardial::detail {

std::string explain_on_cpu(const Plan& plan, const ExplainOptions& options);

} // namespace spardial::detail
