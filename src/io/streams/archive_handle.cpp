#include "io/streams/archive_handle.hpp"

#include "support/messages.hpp"

#include <spardial/error.hpp>

#include <archive.h>
#include <fmt/format.h>

#include <cerrno>
#include <new>

namespace spardial::io {

ArchiveHandle new_archive_reader() {
  ArchiveHandle reader(archive_read_new(), archive_read_free);
  if (!reader) {
    throw std::bad_alloc();
  }
  return reader;
}

void throw_archive_error(std::string_view label, ::archive* reader) {
  const int error_number = archive_errno(reader);
  if (error_number == ENOMEM) {
    throw std::bad_alloc();
  }
  // libarchive reports bad contents as -1, EILSEQ or EINVAL.
  if (error_number > 0 && error_number != EILSEQ && error_number != EINVAL) {
    throw_io_error(label, "read the file", error_number);
  }
  const char* const cause = archive_error_string(reader);
  throw ParseError(
      fmt::format("{}: the archive cannot be unpacked ({}); copy or download the file again", label,
                  excerpt(cause != nullptr ? cause : "it is cut short or damaged")));
}

} // namespace spardial::io
