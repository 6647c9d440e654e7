// Cases and values as text.
#pragma once

#include "case.hpp"

#include <string>

namespace random_test {

std::string operand_name(std::size_t operand);

std::string describe(const Point& point);
std::string describe(const Cell& cell);

/// One line for each row of a small tensor, with a dot where an element is absent.
std::string describe(const Values& values);

/// The expression with its types, formats, extents and layouts, and the data if `with_values`.
std::string describe(const Case& test, std::size_t round_number, bool with_values);

} // namespace random_test
