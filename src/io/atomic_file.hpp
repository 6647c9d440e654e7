// A file that appears whole or not at all.
#pragma once

#include "io/file_descriptor.hpp"

#include <filesystem>
#include <string>
#include <string_view>

namespace spardial::io {

/// Writes to a temporary beside the target, and renames it on commit(). What cannot be replaced is
/// written directly: a device, a pipe, or an open descriptor such as /dev/stdout. Throws IoError.
class AtomicFile {
public:
  AtomicFile(std::string_view operation, const std::filesystem::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  /// Without a commit(), leaves the target as it was.
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

private:
  void create_temporary(mode_t permissions);

  std::string label_;
  std::filesystem::path target_;
  /// Empty if the target is written directly.
  std::filesystem::path temporary_;
  FileDescriptor file_;
};

} // namespace spardial::io
