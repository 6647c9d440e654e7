#include "runtime/jit/plugin.hpp"

#include "runtime/jit/diagnostics.hpp"
#include "runtime/settings.hpp"

#include <spardial/error.hpp>

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace spardial::detail {
namespace {

std::string one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

std::string find_plugin() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&find_plugin), &library);
  std::error_code ignored;
  const auto path = std::filesystem::weakly_canonical(
      library.dli_fname == nullptr ? "" : library.dli_fname, ignored);
  return path.parent_path() / SPARDIAL_PLUGIN_FILE;
}

const std::string& plugin_path() {
  static const std::string* const path = new std::string(find_plugin());
  return *path;
}

// The library may have been loaded by a relative path, and the host may yet change its folder.
[[gnu::constructor]] void find_plugin_at_load() { plugin_path(); }

CompileFunction open_plugin() {
  void* plugin = dlopen(plugin_path().c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  void* entry = plugin == nullptr ? nullptr : dlsym(plugin, compile_symbol);
  if (entry == nullptr) {
    throw CompileError(fmt::format("the compiler cannot be opened: {}", one_line(dlerror())));
  }
  return reinterpret_cast<CompileFunction>(entry);
}

std::string first_line(const Program& program) {
  const std::string text = describe_program(program);
  const std::size_t start = text.find_first_not_of(' ');
  return text.substr(start, text.find('\n') - start);
}

} // namespace

CompileResult run_compiler(CompileRequest request) {
  if (!settings().jit) {
    throw CompileError(fmt::format("no kernel exists for {}, and SPARDIAL_JIT is off; unset it",
                                   first_line(*request.program)));
  }
  static const CompileFunction compile = open_plugin();
  if (request.cpu.empty()) {
    request.cpu = settings().cpu;
  }
  request.use_schedules = settings().schedules;
  request.keep_every_stage = !settings().dump_folder.empty();
  CompileResult result;
  compile(request, result);
  if (request.keep_every_stage) {
    dump_stages(*request.program, result);
  }
  if (!result.error.empty()) {
    throw CompileError(
        fmt::format("compiling {}: {}", first_line(*request.program), one_line(result.error)));
  }
  return result;
}

} // namespace spardial::detail
