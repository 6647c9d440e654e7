// Reads the members of a zip archive by name, through libarchive.
#pragma once

#include "io/streams/archive_handle.hpp"
#include "support/file_descriptor.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace spardial::io {

/// Throws IoError, or ParseError if the file is no zip archive or is damaged.
class ZipReader {
public:
  ZipReader(std::string_view operation, const std::filesystem::path& path);

  [[nodiscard]] bool has(const std::string& name) const {
    return std::ranges::find(names_, name) != names_.end();
  }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// Returns a member that exists. Beyond the file's size, memory is taken only as bytes arrive.
  std::vector<char> read(const std::string& name);

  /// The prefix of messages about this file.
  [[nodiscard]] const std::string& label() const { return label_; }

private:
  [[nodiscard]] ArchiveHandle open_at_first_member() const;
  std::vector<char> read_contents(::archive* reader, const std::string& name, std::uint64_t size);
  [[noreturn]] void fail_as_damaged(std::string_view cause) const;

  std::string label_;
  FileDescriptor file_;
  std::int64_t file_size_ = 0;
  std::int64_t bytes_read_ = 0;
  std::uint64_t unpacked_bytes_ = 0;
  /// The members' names, in the order of the file.
  std::vector<std::string> names_;
};

} // namespace spardial::io
