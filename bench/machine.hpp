#pragma once

#include <string>

namespace bench {

/// The processor's model name, or "unknown CPU".
std::string cpu_name();

} // namespace bench
