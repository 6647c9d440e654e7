// Writing a zip archive, whole or not at all.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace spardial::io {

/// Its contents are `head`, then `body`.
struct ZipMember {
  std::string name;
  std::string head;
  std::string_view body;
};

/// The same members always give the same bytes. Throws IoError.
void write_zip(std::string_view operation, const std::filesystem::path& path,
               std::span<const ZipMember> members);

} // namespace spardial::io
