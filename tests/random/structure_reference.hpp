// What slices, stacks, Kronecker products, diagonals and statistics mean, element by element.
#pragma once

#include "expression.hpp"
#include "values.hpp"

namespace random_test {

/// `tensors` are the values of those children that are tensors.
Values compute_structure(const Expression& node, const std::vector<Values>& tensors);

} // namespace random_test
