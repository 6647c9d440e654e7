// Tells whether a C++ program or the command reads and writes, so that errors advise in its terms.
#pragma once

#include <spardial/detail/files.hpp>

#include <string>
#include <string_view>

namespace spardial::io {

[[nodiscard]] bool caller_is_command();

[[nodiscard]] inline std::string_view in_callers_terms(std::string_view program,
                                                       std::string_view command) {
  return caller_is_command() ? command : program;
}

/// The advice to read a file's values as this type.
[[nodiscard]] std::string advise_type(detail::ElementType type);

[[nodiscard]] inline std::string_view advise_less_memory() {
  return in_callers_terms("use a sparser format or narrower types", "use a narrower --type");
}

/// The message for complex values that are read as real ones.
[[nodiscard]] std::string refuse_complex();

/// Tells the command which temporary to remove if a signal ends it. An empty path means none.
void announce_temporary(const std::filesystem::path& path) noexcept;

} // namespace spardial::io
