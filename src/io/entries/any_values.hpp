// A list of values whose type is known only at run time.
#pragma once

#include "io/text/line_reader.hpp"
#include "support/element_types.hpp"

#include <spardial/detail/storage.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace spardial::io {

struct AnyValues {
  detail::ElementType type = detail::ElementType::f64;
  std::vector<char> bytes{};

  [[nodiscard]] static AnyValues ones(detail::ElementType type, std::int64_t count);

  [[nodiscard]] std::int64_t size() const { return std::ssize(bytes) / detail::size_of(type); }
  [[nodiscard]] detail::Array as_array() const { return {bytes.data(), size(), type}; }
  [[nodiscard]] detail::ValueArray items() const { return {bytes.data(), type}; }

  /// Appends a value of this list's type. It must lie outside the list.
  void add(const void* value) {
    const auto* first = static_cast<const char*>(value);
    bytes.insert(bytes.end(), first, first + detail::size_of(type));
  }

  /// Adds a word of the current line, or throws as parse_value does.
  void add_word(std::string_view word, const LineReader& lines);

  /// Converts the values, rounding if `other` is a floating-point type. Throws a ParseError that
  /// starts with `label` for a value that the type cannot hold.
  void convert(detail::ElementType other, const std::string& label);
};

} // namespace spardial::io
