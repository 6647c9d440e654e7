#include "cache/code_memory.hpp"

#include "support/file_descriptor.hpp"
#include "support/settings.hpp"
#include "support/whole_file.hpp"

#include <spardial/error.hpp>

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <system_error>

namespace spardial::detail {
namespace {

// PR_SET_MDWE and systemd's seccomp filter both allow a mapping that is executable from the start
// and never writable.
void* map_through_file(int opened, std::span<const std::byte> code) {
  io::FileDescriptor file;
  if (!file.adopt(opened) ||
      !io::append_all(file.get(), {reinterpret_cast<const char*>(code.data()), code.size()})) {
    return MAP_FAILED;
  }
  return ::mmap(nullptr, code.size(), PROT_READ | PROT_EXEC, MAP_PRIVATE, file.get(), 0);
}

void* map_from_any_file(std::span<const std::byte> code) {
  void* memory = map_through_file(::memfd_create("spardial-kernel", MFD_CLOEXEC), code);
  // A sandbox may forbid that call. These files have no name, so nobody else can open them.
  for (const char* folder : {settings().cache_folder.c_str(), "/tmp", "/var/tmp", "/dev/shm"}) {
    if (memory == MAP_FAILED) {
      memory =
          map_through_file(::open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600), code);
    }
  }
  return memory;
}

void* map_without_file(std::span<const std::byte> code) {
  void* memory =
      ::mmap(nullptr, code.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    return memory;
  }
  std::memcpy(memory, code.data(), code.size());
  if (::mprotect(memory, code.size(), PROT_READ | PROT_EXEC) != 0) {
    const int cause = errno;
    ::munmap(memory, code.size());
    errno = cause;
    return MAP_FAILED;
  }
  return memory;
}

} // namespace

void* map_code(std::span<const std::byte> code) {
  // perf looks in its map of names only for memory without a file.
  void* memory = settings().perf_map ? map_without_file(code) : MAP_FAILED;
  if (memory == MAP_FAILED) {
    memory = map_from_any_file(code);
  }
  // The host may be out of descriptors, or have a limit of 0 on the size of files.
  if (memory == MAP_FAILED) {
    memory = map_without_file(code);
  }
  if (memory == MAP_FAILED) {
    throw CompileError("loading a kernel: no executable memory is to be had: " +
                       std::generic_category().message(errno));
  }
  return memory;
}

} // namespace spardial::detail
