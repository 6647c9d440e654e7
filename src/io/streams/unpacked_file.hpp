// The text of a file that may be compressed, or be the main member of a tar or zip archive.
#pragma once

#include "io/streams/archive_handle.hpp"
#include "io/streams/input_file.hpp"

#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace spardial::io {

class UnpackedFile {
public:
  UnpackedFile(std::string_view operation, const std::filesystem::path& path);
  UnpackedFile(const UnpackedFile&) = delete;
  UnpackedFile& operator=(const UnpackedFile&) = delete;

  /// Fills `bytes`, or less of it only at the end, and returns the count. An archive's checksums
  /// are verified when its member ends.
  std::size_t read(std::span<char> bytes);

  [[nodiscard]] const std::string& label() const { return file_->label(); }

  /// The member's name in an archive, and otherwise the file's.
  [[nodiscard]] const std::filesystem::path& name() const { return name_; }

private:
  void open(std::string_view operation, const std::filesystem::path& path);
  bool find_member(const std::string& wanted, std::vector<std::string>& others);
  void finish_archive();
  std::int64_t supply(const void** bytes) noexcept;
  void check(std::int64_t status) const;

  std::unique_ptr<InputFile> file_;
  std::filesystem::path name_;
  std::vector<char> block_;
  std::span<char> unread_;
  std::uint64_t unpacked_bytes_ = 0;
  /// An exception from the read callback, held here because it must not pass through libarchive.
  std::exception_ptr fault_;
  ArchiveHandle archive_;
};

} // namespace spardial::io
