// Skipping, which Catch2 has only from version 3.3 on.
#pragma once

#include <string_view>

namespace test {

/// Reports that the current case, or a part of it, cannot run here. The caller then leaves it out.
void skip(std::string_view reason);

} // namespace test
