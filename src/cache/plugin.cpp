#include "cache/plugin.hpp"

#include "cache/build_id.hpp"
#include "cache/compiler_in_host.hpp"
#include "cache/compiler_process.hpp"
#include "cache/cpu.hpp"
#include "cache/diagnostics.hpp"
#include "ir/device_targets.hpp"
#include "support/fork_guard.hpp"
#include "support/settings.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <optional>

namespace spardial::detail {
namespace {

constinit std::atomic<bool> is_replaced{false};

std::string one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

std::string find_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&find_folder), &library);
  const char* name = library.dli_fname == nullptr ? "" : library.dli_fname;
  const std::unique_ptr<char, void (*)(void*)> resolved(::realpath(name, nullptr), std::free);
  const std::string path = resolved ? resolved.get() : name;
  return path.substr(0, path.rfind('/') + 1);
}

// The statics are never destroyed, since a host's static destructors may still call the library.
std::string beside_library(const char* name) {
  static const std::string* const folder = new std::string(find_folder());
  return *folder + name;
}

// The library may have been loaded by a relative path, and the host may yet change its folder.
[[gnu::constructor]] void find_folder_at_load() { beside_library(""); }

void require_jit() {
  if (!settings().jit) {
    throw NoCompiler("SPARDIAL_JIT is off");
  }
}

// MLIR's own tool serves unless the reproducer has one of our operations or passes.
const char* tool_for(const std::string& reproducer) {
  const auto has = [&](const char* word) { return reproducer.find(word) != std::string::npos; };
  return has("\"spardial.") || has("(spardial-") ? "spardial-opt" : "mlir-opt";
}

PluginReply call_plugin(const CompileRequest& request) {
  const std::string plugin = beside_library(SPARDIAL_PLUGIN_FILE);
  try {
    return compile_in_another_process(beside_library(SPARDIAL_RUNNER_FILE), plugin, request);
  } catch (const NoCompiler& absence) {
    // Opening a plugin that is not installed would still wait for the loader's lock.
    if (compiler_identity().empty()) {
      throw NoCompiler("the compiler cannot be opened: " + plugin + " is missing or damaged");
    }
    std::optional<PluginReply> reply = compile_in_host(plugin, request);
    if (!reply) {
      throw;
    }
    log_line(fmt::format("compiled inside the host, as {}", absence.what()));
    return std::move(*reply);
  }
}

} // namespace

const std::string& compiler_identity() {
  const ForkGuard guard;
  static const std::string* const identity =
      new std::string(read_build_id(beside_library(SPARDIAL_PLUGIN_FILE)));
  return *identity;
}

bool compiler_was_replaced() { return is_replaced; }

ImportedFunction import_linalg(std::string text, std::string_view label) {
  const ForkGuard guard;
  require_jit();
  CompileResult result =
      call_plugin({.target = {}, .last_stage = {}, .linalg = std::move(text)}).result;
  if (!result.error.empty()) {
    throw ParseError(
        fmt::format("{}:{}: {}", label, std::max(result.error_line, 1), one_line(result.error)));
  }
  return std::move(result.imported);
}

CompileResult run_compiler(CompileRequest request) {
  const ForkGuard guard;
  require_jit();
  const std::string named = request.target.empty() ? settings().cpu : request.target;
  request.target = find_device_target(named) == nullptr ? resolve_cpu(named) : named;
  request.use_schedules = settings().schedules;
  request.keep_every_stage = !settings().dump_folder.empty();

  const std::string& identity = compiler_identity();
  auto [result, reproducer] = call_plugin(request);
  if (read_build_id(beside_library(SPARDIAL_PLUGIN_FILE)) != identity) {
    is_replaced = true;
  }
  if (named == "host") {
    result.target = "host (" + result.target + ")";
  }
  if (request.keep_every_stage) {
    dump_stages(*request.program, result);
  }
  if (!result.error.empty()) {
    const std::string file = reproducer.empty() ? "" : keep_reproducer(reproducer);
    throw CompileError(fmt::format(
        "compiling {}: {}{}", formula_of(*request.program), one_line(result.error),
        file.empty()
            ? ""
            : fmt::format("; replay it with {} --run-reproducer {}", tool_for(reproducer), file)));
  }
  return std::move(result);
}

} // namespace spardial::detail
