// The folder of the disk cache: private, bounded in size, and shared by processes without locks.
#pragma once

#include "support/file_descriptor.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace spardial::detail {

inline constexpr std::string_view kernel_ending = ".kernel";
inline constexpr std::string_view reproducer_ending = ".mlir";

/// The name of a key's file. The cache counts and removes only files with such names.
std::string cache_name(std::string_view key, std::string_view ending);

/// The open folder of the cache. No failure of the file system is an exception.
class CacheFolder {
public:
  struct File {
    std::string name;
    /// The file's size, rounded up to whole blocks.
    std::int64_t bytes = 0;
    /// When the file was last used, in nanoseconds.
    std::int64_t used = 0;
  };

  enum class IfMissing : bool { leave, create };

  /// Opens the folder that the settings name.
  explicit CacheFolder(IfMissing if_missing);

  /// Why the folder is not used, unless that is only for not existing yet.
  [[nodiscard]] const std::string& problem() const { return problem_; }

  /// Reads a file and marks it as used. Returns nothing unless the file is this user's and only
  /// this user can write it.
  [[nodiscard]] std::optional<std::string> read(const std::string& name) const;

  /// The file appears whole or not at all, and those longest unused make room for it.
  bool write(const std::string& name, std::string_view bytes);

  /// Removes a file. Returns false, and sets errno, on failure.
  bool remove(const std::string& name) const;

  /// The cache's files, with the temporary ones that writers have left.
  [[nodiscard]] std::vector<File> files() const;

private:
  [[nodiscard]] bool make_room(std::int64_t bytes) const;
  [[nodiscard]] std::int64_t evict(std::int64_t wanted) const;

  io::FileDescriptor folder_;
  std::string problem_;
};

} // namespace spardial::detail
