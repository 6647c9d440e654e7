// Reads and writes all of a small file, and reports a failure without an exception.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>
#include <string>
#include <string_view>

namespace spardial::io {

/// Reads from the current position to the end. Sets errno on failure.
inline std::optional<std::string> read_rest(int file) {
  std::string bytes;
  std::array<char, 8192> buffer;
  for (ssize_t count = 0; (count = ::read(file, buffer.data(), buffer.size())) != 0;) {
    if (count > 0) {
      bytes.append(buffer.data(), static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
  return bytes;
}

/// Writes at the end of a file. Sets errno on failure.
inline bool append_all(int file, std::string_view bytes) {
  // A write beyond this limit would end the host with SIGXFSZ.
  rlimit limit{};
  const off_t size = ::lseek(file, 0, SEEK_END);
  if (size >= 0 && ::getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
      static_cast<rlim_t>(size) + bytes.size() > limit.rlim_cur) {
    errno = EFBIG;
    return false;
  }
  while (!bytes.empty()) {
    const ssize_t count = ::write(file, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

} // namespace spardial::io
