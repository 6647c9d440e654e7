#include "cache/diagnostics.hpp"

#include "cache/cache_folder.hpp"
#include "support/settings.hpp"
#include "support/text_lines.hpp"
#include "support/whole_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <functional>

namespace spardial::detail {

std::string formula_of(const Program& program) {
  return std::string(io::TextLines(describe_program(program)).next());
}

void log_line(std::string_view line) {
  if (!settings().log.empty()) {
    std::ofstream(settings().log, std::ios::app) << fmt::format("spardial: {}\n", line);
  }
}

void log_kernel(std::string_view action, double seconds, const Program& program,
                std::string_view schedule, std::string_view target) {
  if (!settings().log.empty()) {
    std::string description = describe_program(program);
    description.pop_back();
    log_line(fmt::format("{} in {:.1f} ms, schedule {}, target {}\n{}", action, 1e3 * seconds,
                         schedule, target, description));
  }
}

void dump_stages(const Program& program, const CompileResult& result) {
  constexpr std::array endings{"linalg.mlir", "loops.mlir", "llvm.ll", "asm.s"};
  const std::filesystem::path folder = settings().dump_folder;
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  const std::string description = describe_program(program);
  const std::string name =
      fmt::format("{}-{:016x}", result.schedule, std::hash<std::string>{}(description));
  std::ofstream(folder / (name + ".program.txt")) << description;
  for (std::size_t stage = 0; stage < endings.size(); ++stage) {
    if (!result.stages[stage].empty()) {
      std::ofstream(folder / fmt::format("{}.{}", name, endings[stage])) << result.stages[stage];
    }
  }
}

std::string keep_reproducer(const std::string& reproducer) {
  const std::string name = cache_name(reproducer, reproducer_ending);
  if (settings().dump_folder.empty() &&
      CacheFolder(CacheFolder::IfMissing::create).write(name, reproducer)) {
    return settings().cache_folder + "/" + name;
  }
  std::error_code ignored;
  for (const std::filesystem::path& folder : {std::filesystem::path(settings().dump_folder),
                                              std::filesystem::temp_directory_path(ignored)}) {
    std::string path = folder / "spardial-reproducer-XXXXXX.mlir";
    io::FileDescriptor file;
    if (!folder.empty() &&
        file.adopt(::mkostemps(path.data(), reproducer_ending.size(), O_CLOEXEC)) &&
        io::append_all(file.get(), reproducer)) {
      return path;
    }
  }
  return {};
}

} // namespace spardial::detail
