#include "storage/machine_memory.hpp"

#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace spardial::detail {
namespace {

constexpr std::int64_t unlimited_bytes = std::numeric_limits<std::int64_t>::max();

// The lowest memory limit of a control group and its ancestors. A group without a limit has "max"
// in its file, or no file.
std::int64_t lowest_limit(const std::string& root, std::string group, const char* file) {
  std::int64_t lowest = unlimited_bytes;
  while (true) {
    if (std::int64_t limit = 0; std::ifstream(root + group + file) >> limit) {
      lowest = std::min(lowest, limit);
    }
    const std::size_t slash = group.rfind('/');
    if (slash == std::string::npos) {
      return lowest;
    }
    group.resize(slash);
  }
}

std::int64_t control_group_limit() {
  std::int64_t lowest = unlimited_bytes;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(line.find(':', line.find(':') + 1) + 1);
    if (line.starts_with("0::")) {
      lowest = std::min(lowest, lowest_limit("/sys/fs/cgroup", group, "/memory.max"));
    } else if (line.find(":memory:") != std::string::npos) {
      lowest =
          std::min(lowest, lowest_limit("/sys/fs/cgroup/memory", group, "/memory.limit_in_bytes"));
    }
  }
  return lowest;
}

// Pages that a file backs can be dropped, so they do not count.
std::int64_t touched_bytes() {
  std::int64_t mapped = 0;
  std::int64_t resident = 0;
  std::int64_t of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  return (resident - of_files) * sysconf(_SC_PAGESIZE);
}

} // namespace

std::int64_t touchable_bytes() {
  struct sysinfo machine{};
  if (sysinfo(&machine) != 0) {
    return unlimited_bytes;
  }
  const auto memory = static_cast<std::int64_t>(machine.totalram * machine.mem_unit);
  const auto swap = static_cast<std::int64_t>(machine.totalswap * machine.mem_unit);
  return std::min(memory, control_group_limit()) + swap - touched_bytes();
}

} // namespace spardial::detail
