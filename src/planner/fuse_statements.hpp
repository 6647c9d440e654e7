// Joins neighbouring kernels over the same rows into one kernel with several results. It runs on a
// block of rows at a time, so `q = A * p` and `dot(p, q)` read p and q from memory once.
#pragma once

#include "planner/plan/shape_environment.hpp"

namespace spardial::detail {

/// A sum over such rows becomes a sum of the blocks' sums, also where it joins no other kernel.
void fuse_statements(Plan& plan, ShapeEnvironment& shapes);

/// Whether a plan with fused statements should run in place of one plan for each statement.
bool gains_by_fusion(const Plan& plan);

} // namespace spardial::detail
