// Preloaded, it stops a write of a cache entry half way. DISK_FAULT is kill or full.
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string_view>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t write(int file, const void* bytes, size_t count) {
  if (!std::string_view(static_cast<const char*>(bytes), count).starts_with("spardial-bundle")) {
    return syscall(SYS_write, file, bytes, count);
  }
  syscall(SYS_write, file, bytes, count / 2);
  if (std::string_view(std::getenv("DISK_FAULT")) == "kill") {
    std::raise(SIGKILL);
  }
  errno = ENOSPC;
  return -1;
}
