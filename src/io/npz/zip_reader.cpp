#include "io/npz/zip_reader.hpp"

#include "io/npz/zip_format.hpp"
#include "io/streams/file_limits.hpp"
#include "io/streams/progress.hpp"
#include "io/streams/zlib_streams.hpp"
#include "support/messages.hpp"

#include <spardial/error.hpp>

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

namespace spardial::io {
namespace {

std::string_view as_text(const std::vector<char>& bytes) { return {bytes.data(), bytes.size()}; }

std::string_view from(std::string_view bytes, std::size_t offset) {
  return bytes.substr(std::min(offset, bytes.size()));
}

} // namespace

ZipReader::ZipReader(std::string_view operation, const std::filesystem::path& path)
    : label_(file_label(operation, path)) {
  if (!file_.adopt(::open(path.c_str(), O_RDONLY | O_CLOEXEC))) {
    throw_io_error(label_, "open the file", errno);
  }
  const off_t size = ::lseek(file_.get(), 0, SEEK_END);
  if (size < 0) {
    throw_io_error(label_, "go to the file's end, where an archive lists its members", errno);
  }
  file_size_ = static_cast<std::uint64_t>(size);
  read_directory(as_text(find_directory()));
}

std::vector<std::string> ZipReader::names() const {
  std::vector<std::string> names;
  names.reserve(members_.size());
  for (const auto& [name, member] : members_) {
    names.push_back(name);
  }
  return names;
}

std::vector<char> ZipReader::find_directory() {
  constexpr std::uint64_t locator_bytes = 20;
  constexpr std::uint64_t end_bytes = 22;
  const std::vector<char> start = bytes_at(0, std::min<std::uint64_t>(file_size_, 16));
  // A comment of up to 64 KiB may follow the last record.
  const std::uint64_t tail_size = std::min(file_size_, locator_bytes + end_bytes + 65535);
  const std::vector<char> bytes = bytes_at(file_size_ - tail_size, tail_size);
  const std::string_view tail = as_text(bytes);
  const std::size_t end = tail.rfind(zip::end_signature, tail.size() - end_bytes);
  if (!as_text(start).starts_with("PK")) {
    throw ParseError(fmt::format("{}: the file starts with {}, so it is not a zip archive; check "
                                 "its format, and unpack it if it is gzipped",
                                 label_, excerpt(as_text(start))));
  }
  if (end == std::string_view::npos) {
    fail_as_damaged(fmt::format("it ends after {} bytes, with no list of its members", file_size_));
  }
  if (end < locator_bytes ||
      !tail.substr(end - locator_bytes).starts_with(zip::wide_locator_signature)) {
    return bytes_at(number(tail, end + 16, 4), number(tail, end + 12, 4));
  }
  const std::vector<char> wide_end = bytes_at(number(tail, end - locator_bytes + 8, 8), 56);
  return bytes_at(number(as_text(wide_end), 48, 8), number(as_text(wide_end), 40, 8));
}

void ZipReader::read_directory(std::string_view directory) {
  constexpr std::size_t fixed_bytes = 46;
  while (!directory.empty()) {
    if (!directory.starts_with(zip::directory_signature)) {
      fail_as_damaged("the list of its members is corrupt");
    }
    const auto field = [&](std::size_t at, std::size_t width) {
      return number(directory, at, width);
    };
    Member member{field(8, 2),  field(10, 2), field(16, 4),
                  field(20, 4), field(24, 4), field(42, 4)};
    const std::string_view name = from(directory, fixed_bytes).substr(0, field(28, 2));
    std::string_view extra = from(directory, fixed_bytes + name.size()).substr(0, field(30, 2));
    directory = from(directory, fixed_bytes + name.size() + extra.size() + field(32, 2));

    while (extra.size() >= 4 && number(extra, 0, 2) != zip::wide_tag) {
      extra = from(extra, 4 + number(extra, 2, 2));
    }
    std::size_t next = 4;
    for (std::uint64_t* value : {&member.size, &member.packed_size, &member.offset}) {
      if (*value == zip::is_wide) {
        *value = number(extra, next, 8);
        next += 8;
      }
    }
    // As in Python, the last of a name counts.
    members_[std::string(name)] = member;
  }
}

std::vector<char> ZipReader::read(const std::string& name) {
  const Member& member = members_.at(name);
  const bool is_encrypted = (member.flags & 1U) != 0;
  if (is_encrypted || (member.method != zip::stored && member.method != zip::deflated)) {
    throw ParseError(fmt::format(
        "{}: {} is {}; save the archive again, plain or deflated", label_, name,
        is_encrypted ? "encrypted" : fmt::format("compressed by method {}", member.method)));
  }
  const std::vector<char> bytes = bytes_at(member.offset, 30);
  const std::string_view header = as_text(bytes);
  if (!header.starts_with(zip::member_signature)) {
    fail_as_damaged(fmt::format("{} does not start at byte {}", name, member.offset));
  }
  const std::uint64_t offset =
      member.offset + header.size() + number(header, 26, 2) + number(header, 28, 2);
  std::vector<char> contents =
      member.method == zip::stored ? bytes_at(offset, member.size) : inflate_member(name, offset);
  if (crc32_z(0, reinterpret_cast<const Bytef*>(contents.data()), contents.size()) !=
      member.checksum) {
    fail_as_damaged(fmt::format("the checksum of {} is wrong", name));
  }
  return contents;
}

std::vector<char> ZipReader::inflate_member(const std::string& name, std::uint64_t offset) {
  const Member& member = members_.at(name);
  if (constexpr int deflates_best = 1032; member.size / deflates_best > file_size_) {
    fail_as_damaged(fmt::format("{} cannot unpack to the {} bytes promised", name, member.size));
  }
  unpacked_bytes_ += member.size;
  check_expansion(label_, file_size_, unpacked_bytes_);
  const Inflation stream = start_inflation(raw_window_bits);
  std::vector<char> input;
  std::vector<char> contents;
  std::uint64_t consumed = 0;
  int status = Z_OK;
  while (status == Z_OK && contents.size() <= member.size) {
    if (stream->avail_in == 0) {
      input =
          bytes_at(offset + consumed, std::min(zip::chunk_bytes, member.packed_size - consumed));
      consumed += input.size();
      stream->next_in = reinterpret_cast<Bytef*>(input.data());
      stream->avail_in = static_cast<uInt>(input.size());
    }
    // One byte more than is due shows a member that is too long.
    const std::size_t filled = contents.size();
    const std::uint64_t room = std::min(zip::chunk_bytes, member.size - filled) + 1;
    contents.resize(filled + room);
    stream->next_out = reinterpret_cast<Bytef*>(contents.data() + filled);
    stream->avail_out = static_cast<uInt>(room);
    status = inflate(stream.get(), Z_NO_FLUSH);
    contents.resize(contents.size() - stream->avail_out);
  }
  if (status == Z_MEM_ERROR) {
    throw std::bad_alloc();
  }
  if (status != Z_STREAM_END || contents.size() != member.size) {
    fail_as_damaged(fmt::format("{} does not unpack to the {} bytes promised", name, member.size));
  }
  return contents;
}

std::vector<char> ZipReader::bytes_at(std::uint64_t offset, std::uint64_t count) {
  if (offset > file_size_ || count > file_size_ - offset) {
    fail_as_damaged(fmt::format("it promises {} bytes from byte {}, but has only {}", count, offset,
                                file_size_));
  }
  std::vector<char> bytes(count);
  for (std::uint64_t filled = 0; filled < count;) {
    const ssize_t got =
        ::pread(file_.get(), bytes.data() + filled, std::min(count - filled, zip::chunk_bytes),
                static_cast<off_t>(offset + filled));
    if (got > 0) {
      filled += static_cast<std::uint64_t>(got);
      bytes_read_ += static_cast<std::uint64_t>(got);
      report_progress(static_cast<std::int64_t>(bytes_read_),
                      static_cast<std::int64_t>(file_size_));
    } else if (got == 0) {
      fail_as_damaged("it became shorter while it was read");
    } else if (errno != EINTR) {
      throw_io_error(label_, "read the file", errno);
    }
  }
  return bytes;
}

std::uint64_t ZipReader::number(std::string_view record, std::size_t offset,
                                std::size_t width) const {
  if (offset + width > record.size()) {
    fail_as_damaged("the list of its members is cut short");
  }
  return zip::little_endian(record.substr(offset, width));
}

void ZipReader::fail_as_damaged(std::string_view cause) const {
  throw ParseError(fmt::format("{}: the archive is damaged: {}; copy or download the file again",
                               label_, cause));
}

} // namespace spardial::io
