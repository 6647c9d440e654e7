// Whole cases, with what each of their evaluations must give.
#pragma once

#include "case.hpp"

#include <cstdint>

namespace random_test {

/// A pure function of the seed.
Case generate_case(std::uint64_t seed);

} // namespace random_test
