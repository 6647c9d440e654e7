#include "io/npz/zip_reader.hpp"

#include "io/streams/file_limits.hpp"
#include "io/streams/progress.hpp"
#include "support/messages.hpp"

#include <spardial/error.hpp>

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace spardial::io {

ZipReader::ZipReader(std::string_view operation, const std::filesystem::path& path)
    : label_(file_label(operation, path)) {
  if (!file_.adopt(::open(path.c_str(), O_RDONLY | O_CLOEXEC))) {
    throw_io_error(label_, "open the file", errno);
  }
  file_size_ = ::lseek(file_.get(), 0, SEEK_END);
  if (file_size_ < 0) {
    throw_io_error(label_, "go to the file's end, where an archive lists its members", errno);
  }
  std::array<char, 16> bytes{};
  const ssize_t count = ::pread(file_.get(), bytes.data(), bytes.size(), 0);
  if (count < 0) {
    throw_io_error(label_, "read the file", errno);
  }
  if (const std::string_view start(bytes.data(), count); !start.starts_with("PK")) {
    throw ParseError(fmt::format("{}: the file starts with {}, so it is not a zip archive; check "
                                 "its format, and unpack it if it is gzipped",
                                 label_, excerpt(start)));
  }

  const ArchiveHandle reader = open_at_first_member();
  archive_entry* entry = nullptr;
  for (int status = 0; (status = archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF;) {
    // A warning, such as for a name that the locale cannot spell, matters only if the member is
    // read.
    if (status < ARCHIVE_WARN) {
      throw_archive_error(label_, reader.get());
    }
    const char* const name = archive_entry_pathname(entry);
    names_.emplace_back(name != nullptr ? name : "?");
  }
}

ArchiveHandle ZipReader::open_at_first_member() const {
  constexpr std::size_t block_bytes = std::size_t{64} * 1024;
  ArchiveHandle reader = new_archive_reader();
  archive_read_support_format_zip_seekable(reader.get());
  ::lseek(file_.get(), 0, SEEK_SET);
  if (archive_read_open_fd(reader.get(), file_.get(), block_bytes) != ARCHIVE_OK) {
    if (archive_errno(reader.get()) != EILSEQ) {
      throw_archive_error(label_, reader.get());
    }
    fail_as_damaged(fmt::format("it ends after {} bytes, with no list of its members", file_size_));
  }
  return reader;
}

std::vector<char> ZipReader::read(const std::string& name) {
  // libarchive only moves forward, so each read starts again. As in Python, the last member of a
  // name counts.
  const ArchiveHandle reader = open_at_first_member();
  archive_entry* entry = nullptr;
  int status = ARCHIVE_FATAL;
  for (auto left = names_.rend() - std::find(names_.rbegin(), names_.rend(), name); left > 0;
       --left) {
    status = archive_read_next_header(reader.get(), &entry);
  }
  if (status != ARCHIVE_OK) {
    throw_archive_error(label_, reader.get());
  }
  if (archive_entry_is_encrypted(entry) != 0) {
    throw ParseError(fmt::format("{}: {} is encrypted; save the archive again without a password",
                                 label_, name));
  }
  const std::int64_t size = archive_entry_size(entry);
  // NumPy compresses with deflate, which cannot exceed this ratio.
  if (constexpr int max_ratio = 1032; size / max_ratio > file_size_) {
    fail_as_damaged(fmt::format("{} cannot unpack to the {} bytes promised", name, size));
  }
  unpacked_bytes_ += size;
  check_expansion(label_, file_size_, unpacked_bytes_);
  return read_contents(reader.get(), name, size);
}

std::vector<char> ZipReader::read_contents(::archive* reader, const std::string& name,
                                           std::uint64_t size) {
  std::vector<char> contents;
  contents.reserve(std::min<std::uint64_t>(size, file_size_));
  const std::int64_t start = archive_filter_bytes(reader, 0);
  const void* block = nullptr;
  std::size_t count = 0;
  la_int64_t offset = 0;
  int status = ARCHIVE_OK;
  // libarchive compares the sizes only at a member's end, which is too late to limit memory.
  while ((status = archive_read_data_block(reader, &block, &count, &offset)) == ARCHIVE_OK &&
         count <= size - contents.size()) {
    const auto* const first = static_cast<const char*>(block);
    contents.insert(contents.end(), first, first + count);
    report_progress(bytes_read_ + archive_filter_bytes(reader, 0) - start, file_size_);
  }
  if (status < ARCHIVE_OK) {
    throw_archive_error(label_, reader);
  }
  if (status != ARCHIVE_EOF || contents.size() != size) {
    fail_as_damaged(fmt::format("{} does not unpack to the {} bytes promised", name, size));
  }
  bytes_read_ += archive_filter_bytes(reader, 0) - start;
  return contents;
}

void ZipReader::fail_as_damaged(std::string_view cause) const {
  throw ParseError(fmt::format("{}: the archive is damaged: {}; copy or download the file again",
                               label_, cause));
}

} // namespace spardial::io
