#include "io/streams/unpacked_file.hpp"

#include "io/streams/file_limits.hpp"
#include "support/messages.hpp"

#include <spardial/error.hpp>

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace spardial::io {
namespace {

/// Whether a file starts as an archive or a compressed stream does. InputFile has already undone
/// gzip, with stricter checks than libarchive's.
bool is_packed(std::string_view start) {
  const std::string_view tar_mark = start.substr(std::min<std::size_t>(257, start.size()));
  return tar_mark.starts_with(std::string_view("ustar\0", 6)) ||
         tar_mark.starts_with(std::string_view("ustar  \0", 8)) ||
         start.starts_with("PK\x03\x04") ||
         (start.starts_with("BZh") && start.find("1AY&SY") == 4) ||
         start.starts_with("\xfd\x37zXZ") || start.starts_with("\x28\xb5\x2f\xfd");
}

/// The SuiteSparse collection has NAME/NAME.mtx or NAME/NAME.rb, and KONECT has NAME/out.NAME.
bool is_main_member(const std::filesystem::path& name) {
  const bool is_matrix = name.extension() == ".mtx" || name.extension() == ".rb";
  return (is_matrix && name.stem() == name.parent_path().filename()) ||
         (name.has_parent_path() && name.filename().native().starts_with("out.") && !is_matrix);
}

/// Whether a member is one that archivers and publishers add beside the data.
bool is_side_member(const std::filesystem::path& name) {
  const std::string file = name.filename();
  return file.starts_with('.') || file.starts_with("README") || file.starts_with("LICENSE");
}

} // namespace

UnpackedFile::UnpackedFile(std::string_view operation, const std::filesystem::path& path)
    : name_(path), block_(std::size_t{64} * 1024), archive_(nullptr, archive_read_free) {
  open(operation, path);
  std::vector<std::string> members;
  if (!archive_ || find_member("", members)) {
    return;
  }
  // Only the archive's end shows that a member is the only one.
  if (std::error_code ignored; members.size() == 1 && is_regular_file(path, ignored)) {
    open(operation, path);
    if (archive_ && find_member(std::string(members.front()), members)) {
      return;
    }
  }
  throw ParseError(fmt::format(
      "{}: the archive holds {}, of which none is plainly the matrix; "
      "unpack it, and name the file to read",
      label(),
      members.empty() ? "no files" : excerpt(fmt::format("{}", fmt::join(members, ", ")))));
}

void UnpackedFile::open(std::string_view operation, const std::filesystem::path& path) {
  archive_.reset();
  file_ = std::make_unique<InputFile>(operation, path);
  unread_ = std::span(block_).first(file_->read(block_));
  if (!is_packed({unread_.data(), unread_.size()})) {
    return;
  }
  archive_ = new_archive_reader();
  for (const auto support :
       {archive_read_support_filter_bzip2, archive_read_support_filter_xz,
        archive_read_support_filter_zstd, archive_read_support_format_tar,
        archive_read_support_format_zip_streamable, archive_read_support_format_raw}) {
    support(archive_.get());
  }
  const auto callback = [](::archive*, void* self, const void** bytes) -> la_ssize_t {
    return static_cast<UnpackedFile*>(self)->supply(bytes);
  };
  check(archive_read_open(archive_.get(), this, nullptr, callback, nullptr));
}

/// Stops at the main member, or at the one that is `wanted`, and lists the others.
bool UnpackedFile::find_member(const std::string& wanted, std::vector<std::string>& others) {
  archive_entry* entry = nullptr;
  for (int status = 0;
       (status = archive_read_next_header(archive_.get(), &entry)) != ARCHIVE_EOF;) {
    // A name that the locale cannot spell is only a warning.
    check(status == ARCHIVE_WARN ? ARCHIVE_OK : status);
    if (archive_format(archive_.get()) == ARCHIVE_FORMAT_RAW) {
      return true;
    }
    const char* const spelled = archive_entry_pathname(entry);
    const std::string name = spelled != nullptr ? spelled : "?";
    if (archive_entry_filetype(entry) != AE_IFREG || is_side_member(name)) {
      continue;
    }
    if (name == wanted || is_main_member(name)) {
      name_ = name;
      return true;
    }
    if (constexpr std::size_t max_listed = 8; others.size() < max_listed) {
      others.push_back(name);
    }
  }
  return false;
}

std::size_t UnpackedFile::read(std::span<char> bytes) {
  std::size_t filled = 0;
  while (archive_ && filled < bytes.size()) {
    const la_ssize_t count =
        archive_read_data(archive_.get(), bytes.data() + filled, bytes.size() - filled);
    check(count);
    filled += static_cast<std::size_t>(count);
    unpacked_bytes_ += static_cast<std::uint64_t>(count);
    check_expansion(label(), file_->stored_bytes_read(), unpacked_bytes_);
    if (count == 0) {
      finish_archive();
    }
  }
  const std::size_t buffered = std::min(bytes.size() - filled, unread_.size());
  std::copy_n(unread_.data(), buffered, bytes.data() + filled);
  unread_ = unread_.subspan(buffered);
  filled += buffered;
  return filled + file_->read(bytes.subspan(filled));
}

/// Reads to the end of the file, where a checksum that covers the member may stand.
void UnpackedFile::finish_archive() {
  archive_entry* entry = nullptr;
  for (int status = 0;
       (status = archive_read_next_header(archive_.get(), &entry)) != ARCHIVE_EOF;) {
    check(status == ARCHIVE_WARN ? ARCHIVE_OK : status);
  }
  archive_.reset();
  while (file_->read(block_) > 0) {
  }
}

std::int64_t UnpackedFile::supply(const void** bytes) noexcept {
  try {
    check_expansion(label(), file_->stored_bytes_read(),
                    std::max<std::int64_t>(archive_filter_bytes(archive_.get(), 0), 0));
    *bytes = block_.data();
    return static_cast<std::int64_t>(unread_.empty() ? file_->read(block_)
                                                     : std::exchange(unread_, {}).size());
  } catch (...) {
    fault_ = std::current_exception();
    return ARCHIVE_FATAL;
  }
}

void UnpackedFile::check(std::int64_t status) const {
  if (fault_) {
    std::rethrow_exception(fault_);
  }
  if (status < 0) {
    throw_archive_error(label(), archive_.get());
  }
}

} // namespace spardial::io
