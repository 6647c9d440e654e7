// Values as lines of notation, under the names of schema.hpp.
#pragma once

#include "ir/kernel_image.hpp"

#include <string>
#include <string_view>

namespace spardial::detail {

/// Stored code runs only where this number is its own. Raise it whenever code from before would
/// misread what it is given: KernelEntry, a descriptor, a packed layout, the scratch, the counters.
inline constexpr int calling_convention = 1;

/// For the types that serialise.cpp lists. Equal values have equal texts.
template <class T> std::string serialise(const T& value);

/// Throws ParseError, also for a name that this release does not know.
template <class T> T deserialise(std::string_view text);

template <> std::string serialise(const Program& value);
template <> Program deserialise(std::string_view text);

} // namespace spardial::detail
