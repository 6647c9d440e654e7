// A file that appears whole or not at all.
#pragma once

#include "support/file_descriptor.hpp"

#include <filesystem>
#include <string>
#include <string_view>

namespace spardial::io {

/// Writes to an unnamed file, which commit() puts in the target's place, so that a killed process
/// leaves nothing. Where the file system has no such files, it uses a hidden temporary. A device, a
/// pipe or an open descriptor such as /dev/stdout is written directly. Throws IoError.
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
  template <class Create> void name_temporary(Create create);
  [[nodiscard]] std::string descriptor_path() const;

  std::string label_;
  std::filesystem::path target_;
  bool replaces_ = false;
  /// The temporary's path, which is empty while the file has no name.
  std::filesystem::path temporary_;
  FileDescriptor file_;
};

} // namespace spardial::io
