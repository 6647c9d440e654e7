#include "io/streams/input_file.hpp"

#include "io/streams/file_limits.hpp"
#include "io/streams/progress.hpp"
#include "support/messages.hpp"

#include <spardial/error.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <new>

namespace spardial::io {
namespace {

constexpr std::size_t input_buffer_size = std::size_t{64} * 1024;

} // namespace

InputFile::InputFile(std::string_view operation, const std::filesystem::path& path)
    : label_(file_label(operation, path)), buffer_(input_buffer_size) {
  if (!file_.adopt(::open(path.c_str(), O_RDONLY | O_CLOEXEC))) {
    throw_io_error(label_, "open the file", errno);
  }
  if (struct stat status{}; ::fstat(file_.get(), &status) == 0) {
    stored_size_ = status.st_size;
  }
  refill();
  if (std::string_view(unread_.data(), unread_.size()).starts_with("\x1f\x8b")) {
    gzip_ = start_inflation();
  }
}

std::size_t InputFile::read(std::span<char> bytes) {
  return gzip_ ? read_gzip(bytes) : read_plain(bytes);
}

std::size_t InputFile::read_stored(std::span<char> bytes) {
  std::size_t filled = 0;
  while (filled < bytes.size() && !at_end_) {
    const ssize_t count = ::read(file_.get(), bytes.data() + filled, bytes.size() - filled);
    if (count >= 0) {
      filled += static_cast<std::size_t>(count);
      stored_bytes_read_ += count;
      at_end_ = count == 0;
    } else if (errno != EINTR) {
      throw_io_error(label_, "read the file", errno);
    }
  }
  report_progress(stored_bytes_read_, stored_size_);
  return filled;
}

bool InputFile::refill() {
  unread_ = std::span(buffer_).first(read_stored(buffer_));
  return !unread_.empty();
}

std::size_t InputFile::read_plain(std::span<char> bytes) {
  const std::size_t buffered = std::min(bytes.size(), unread_.size());
  std::copy_n(unread_.data(), buffered, bytes.data());
  unread_ = unread_.subspan(buffered);
  return buffered + read_stored(bytes.subspan(buffered));
}

// This avoids gzread(), which can mistake a truncated stream for a complete one.
std::size_t InputFile::read_gzip(std::span<char> bytes) {
  z_stream& stream = *gzip_;
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_out = static_cast<uInt>(bytes.size());
  while (stream.avail_out > 0) {
    if (unread_.empty() && !refill()) {
      if (inside_member_) {
        throw ParseError(fmt::format("{}: the gzip stream is cut short after {} bytes; copy or "
                                     "download the file again",
                                     label_, stored_bytes_read_));
      }
      break;
    }
    // Padding between members is skipped, as gzip itself does.
    if (!inside_member_ &&
        std::string_view("\0\r\n ", 4).find(unread_.front()) != std::string_view::npos) {
      unread_ = unread_.subspan(1);
      continue;
    }
    stream.next_in = reinterpret_cast<Bytef*>(unread_.data());
    stream.avail_in = static_cast<uInt>(unread_.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    unread_ = unread_.last(stream.avail_in);
    inside_member_ = status != Z_STREAM_END;
    if (status == Z_STREAM_END) {
      inflateReset(&stream); // pigz, bgzip and cat put several members in one file.
    } else if (status == Z_MEM_ERROR) {
      throw std::bad_alloc();
    } else if (status != Z_OK) {
      throw ParseError(fmt::format("{}: the gzip stream is corrupt at or before byte {} ({}); copy "
                                   "or download the file again",
                                   label_, stored_bytes_read_ - stream.avail_in,
                                   stream.msg != nullptr ? stream.msg : "bad data"));
    }
  }
  const std::size_t count = bytes.size() - stream.avail_out;
  unpacked_bytes_ += count;
  check_expansion(label_, stored_bytes_read_, unpacked_bytes_);
  return count;
}

} // namespace spardial::io
