// Files of any format and any contents: what io.hpp and the command ask of the runtime.
#pragma once

#include <spardial/detail/descriptor.hpp>
#include <spardial/detail/export.hpp>
#include <spardial/detail/tensor_type.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace spardial {
struct EdgeListOptions;
}

namespace spardial::detail {

enum class FileFormat : std::uint8_t {
  matrix_market,
  tns,
  npz,
  edge_list,
  smtx,
  harwell_boeing,
  metis
};

/// The owning tensor that a file is read into. Where the file decides a part of its type, it must
/// have no arrays yet.
struct ReadTarget {
  /// `list` is COO of the file's rank, with 64-bit indices. `as_in_file` is that too, unless the
  /// file holds a dense array.
  enum class Levels : std::uint8_t { as_given, list, as_in_file };

  Descriptor& tensor;
  TensorType type;
  Levels levels = Levels::as_given;
  /// Whether the file's element type takes the place of one that comes before it in ElementType.
  bool may_widen = false;
};

struct FileToRead {
  /// Without one, the file's name and text decide.
  std::optional<FileFormat> format;
  std::filesystem::path path;
  ReadTarget& target;
};

/// The edge lists among the files give a node the same row.
SPARDIAL_API void read_files(std::span<const FileToRead> files, const EdgeListOptions& edges);

inline void read_file(FileFormat format, const std::filesystem::path& path, ReadTarget& target,
                      const EdgeListOptions& edges) {
  const FileToRead file{format, path, target};
  read_files({&file, 1}, edges);
}

/// In lower case, without its point, and before any ending of a compression.
SPARDIAL_API std::string ending_of(const std::filesystem::path& path);

/// The temporary that a writer has named but not yet renamed. A signal handler may read it.
struct UnfinishedFile {
  std::atomic<bool> exists = false;
  std::array<char, 4096> path{};
};

/// From now on, this thread's messages advise the command's options, and its writers keep
/// `unfinished` up to date.
SPARDIAL_API void serve_command(UnfinishedFile& unfinished);

/// The file appears whole or not at all. Throws IoError.
SPARDIAL_API void write_whole_file(std::string_view operation, const std::filesystem::path& path,
                                   std::string_view bytes);

/// This thread's readers and writers store there how far they have come, from 0 to 1, if they can
/// tell. Null ends that.
SPARDIAL_API void watch_files(std::atomic<double>* fraction);

} // namespace spardial::detail
