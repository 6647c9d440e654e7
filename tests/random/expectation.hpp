// What assigning a value does to a destination.
#pragma once

#include "case.hpp"

namespace random_test {

/// Throws Undecided where the pattern hangs on a rounded value.
Expectation expect(const Case& test, const Round& round, const Values& value);

} // namespace random_test
