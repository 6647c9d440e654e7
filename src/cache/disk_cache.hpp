// Kernels that earlier processes compiled. Whatever is wrong with the cache costs a compilation.
#pragma once

#include "cache/bundle.hpp"

namespace spardial::detail {

/// Returns the stored code for a serialised program, if the cache has it.
std::optional<Code> find_on_disk(const std::string& key, const CodeTarget& target);

void store_on_disk(const Program& program, const CodeTarget& target, const Code& code);

} // namespace spardial::detail
