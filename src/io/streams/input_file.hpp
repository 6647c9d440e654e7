// The bytes of a file or pipe, decompressed if they start as gzip does.
#pragma once

#include "io/streams/gzip_streams.hpp"
#include "support/file_descriptor.hpp"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace spardial::io {

class InputFile {
public:
  InputFile(std::string_view operation, const std::filesystem::path& path);

  /// Fills `bytes`, or less of it only at the end of the file, and returns the count. Throws
  /// IoError, or ParseError if a gzip stream is cut short or damaged.
  std::size_t read(std::span<char> bytes);

  /// The prefix of messages about this file.
  [[nodiscard]] const std::string& label() const { return label_; }

  [[nodiscard]] std::int64_t stored_bytes_read() const { return stored_bytes_read_; }

private:
  std::size_t read_stored(std::span<char> bytes);
  bool refill();
  std::size_t read_plain(std::span<char> bytes);
  std::size_t read_gzip(std::span<char> bytes);

  std::string label_;
  FileDescriptor file_;
  bool at_end_ = false;
  std::int64_t stored_bytes_read_ = 0;
  /// The file's size on disk, or 0 for a pipe.
  std::int64_t stored_size_ = 0;
  std::vector<char> buffer_;
  std::span<char> unread_;
  Inflation gzip_;
  std::uint64_t unpacked_bytes_ = 0;
  bool inside_member_ = false;
};

} // namespace spardial::io
