// The program of a triangular solve: the only one that reads its result where it is not about to
// write it. The planner never makes it.
#pragma once

#include "ir/program.hpp"

namespace spardial::detail {

/// As detail::Substitution describes it. Its tensors are x, S, the inverse diagonal, and x twice.
Program substitution_program(const TensorType& matrix, bool is_backward);

bool is_substitution(const Program& program);

} // namespace spardial::detail
