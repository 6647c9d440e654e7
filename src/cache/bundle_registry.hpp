// The bundles of this process: the user's, and the library's own precompiled kernels.
// A `key` is a serialised program.
#pragma once

#include "cache/bundle.hpp"

namespace spardial::detail {

/// Looks for code in the user's bundles. The first call opens those of SPARDIAL_BUNDLE, and each
/// throws IoError or ParseError until they open.
std::optional<Code> find_in_bundles(const std::string& key, const CodeTarget& target);

/// The name of a bundle that has the program, whatever its code is for, or nothing.
std::string bundle_that_lists(const std::string& key);

std::optional<Code> find_precompiled(const std::string& key, const CodeTarget& target);

/// The identity of the compiler that made the precompiled kernels. Empty in a build without them.
std::string_view precompiler_identity();

/// The text of the library's own bundle. src/precompiled defines it and is linked last, since
/// making the bundle takes the rest of the runtime.
std::string_view precompiled_bundle();

} // namespace spardial::detail
