// Random einsum subscripts, and their text.
#pragma once

#include "expression.hpp"
#include "random.hpp"

#include <string>

namespace random_test {

/// Each operand gets a rank from 1 to 4.
Subscripts draw_subscripts(Random& random, std::size_t operands, std::size_t rank);

/// In NumPy's notation.
std::string text_of(const Subscripts& subscripts);

} // namespace random_test
