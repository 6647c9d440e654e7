// Writes a zip archive through libarchive. The file appears whole or not at all.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace spardial::io {

/// A member's contents are `head` followed by `body`.
struct ZipMember {
  std::string name;
  std::string head;
  std::string_view body;

  [[nodiscard]] std::int64_t size() const { return std::ssize(head) + std::ssize(body); }
};

/// The same members always give the same bytes. Throws IoError.
void write_zip(std::string_view operation, const std::filesystem::path& path,
               std::span<const ZipMember> members);

} // namespace spardial::io
