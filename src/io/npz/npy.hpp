// NumPy's format for one array.
#pragma once

#include "io/entries/any_values.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace spardial::io {

/// An array in this machine's byte order, with the last index varying fastest. Text is a list of
/// its characters' codes.
struct NpyArray {
  std::vector<std::int64_t> shape;
  AnyValues values;
};

/// Parses the bytes of a .npy file. Throws a ParseError that starts with `label`.
[[nodiscard]] NpyArray parse_npy(std::vector<char> bytes, const std::string& label);

/// NumPy's name for any element type but BFloat16, as in "<f8".
[[nodiscard]] std::string npy_type(detail::ElementType type);

/// The bytes of a .npy file that precede the elements.
[[nodiscard]] std::string npy_header(std::string_view type, std::span<const std::int64_t> shape);

} // namespace spardial::io
