// Owners of libarchive's handles, and a reader's errors as exceptions.
#pragma once

#include <memory>
#include <string_view>

struct archive;

namespace spardial::io {

using ArchiveHandle = std::unique_ptr<::archive, int (*)(::archive*)>;

/// Returns a reader that supports no format yet.
[[nodiscard]] ArchiveHandle new_archive_reader();

/// Throws the reader's last error: std::bad_alloc, IoError, or ParseError for a damaged archive.
[[noreturn]] void throw_archive_error(std::string_view label, ::archive* reader);

} // namespace spardial::io
