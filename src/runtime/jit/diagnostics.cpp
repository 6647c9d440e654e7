#include "runtime/jit/diagnostics.hpp"

#include "runtime/settings.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <functional>

namespace spardial::detail {

void log_compilation(const Program& program, const CompileResult& result, double seconds) {
  if (!settings().log.empty()) {
    std::ofstream(settings().log, std::ios::app)
        << fmt::format("spardial: compiled in {:.1f} ms, schedule {}, target {}\n{}", 1e3 * seconds,
                       result.schedule, result.target, describe_program(program));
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

} // namespace spardial::detail
