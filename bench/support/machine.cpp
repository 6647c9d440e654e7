#include "support/machine.hpp"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>

#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>

namespace bench {
namespace {

std::optional<std::string> cpu_field(const std::string& name) {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    if (const auto colon = line.find(": "); line.starts_with(name) && colon != std::string::npos) {
      return line.substr(colon + 2);
    }
  }
  return std::nullopt;
}

} // namespace

std::string cpu_name() { return cpu_field("model name").value_or("unknown CPU"); }

std::string cpu_vendor() { return cpu_field("vendor_id").value_or("unknown"); }

double seconds_waited_for_cores() {
  double nanoseconds = 0;
  std::error_code ignored;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", ignored)) {
    double running = 0;
    double waiting = 0;
    std::ifstream(thread.path() / "schedstat") >> running >> waiting;
    nanoseconds += waiting;
  }
  return nanoseconds / 1e9;
}

std::vector<std::string> openmp_runtimes() {
  std::vector<std::string> runtimes;
  const auto note = [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
    const std::string name = std::filesystem::path(library->dlpi_name).filename();
    if (name.starts_with("libgomp") || name.starts_with("libomp.") || name.starts_with("libiomp")) {
      static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
    }
    return 0;
  };
  dl_iterate_phdr(note, &runtimes);
  return runtimes;
}

void keep_freed_memory() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  // The heap keeps this range and its advice. Only the part that is used takes memory.
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  constexpr std::size_t heap_bytes = std::size_t{6} << 30U;
  if (void* heap = std::aligned_alloc(huge_page, heap_bytes)) {
    madvise(heap, heap_bytes, MADV_HUGEPAGE);
    std::free(heap);
  }
}

} // namespace bench
