// The members of a zip archive. It rests on zlib alone, since libzip would bring OpenSSL into the
// start of every program.
#pragma once

#include "support/file_descriptor.hpp"

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace spardial::io {

/// Throws IoError, or ParseError for what is no archive, or a damaged one.
class ZipReader {
public:
  ZipReader(std::string_view operation, const std::filesystem::path& path);

  [[nodiscard]] bool has(const std::string& name) const { return members_.contains(name); }
  [[nodiscard]] std::vector<std::string> names() const;

  /// Takes memory as the bytes arrive, whatever size the archive claims.
  std::vector<char> read(const std::string& name);

  /// How messages about this file start.
  [[nodiscard]] const std::string& label() const { return label_; }

private:
  struct Member {
    std::uint64_t flags, method, checksum, packed_size, size, offset;
  };

  void read_directory(std::string_view directory);
  [[nodiscard]] std::vector<char> find_directory();
  std::vector<char> inflate_member(const std::string& name, std::uint64_t offset);
  std::vector<char> bytes_at(std::uint64_t offset, std::uint64_t count);
  [[nodiscard]] std::uint64_t number(std::string_view record, std::size_t offset,
                                     std::size_t width) const;
  [[noreturn]] void fail_as_damaged(std::string_view cause) const;

  std::string label_;
  FileDescriptor file_;
  std::uint64_t file_size_ = 0;
  std::uint64_t bytes_read_ = 0;
  std::uint64_t unpacked_bytes_ = 0;
  std::map<std::string, Member> members_;
};

} // namespace spardial::io
