#include "cache/compiler_in_host.hpp"

#include "cache/plugin.hpp"
#include "support/fork_guard.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <shared_mutex>

namespace spardial::detail {
namespace {

constinit std::atomic<bool> is_exiting{false};
constinit std::atomic<bool> is_plugin_wanted{false};
constinit thread_local bool is_in_plugin = false;

std::shared_mutex& plugin_in_use() {
  static auto* const mutex = new std::shared_mutex;
  return *mutex;
}

// LLVM's statics are destroyed at exit, before most of the host's. Compilations that other threads
// have begun end first, and later ones are refused.
void retire_plugin() {
  is_exiting = true;
  if (is_plugin_wanted && !is_in_plugin) {
    const ForkGuard guard;
    const std::lock_guard wait(plugin_in_use());
  }
}

[[gnu::constructor]] void watch_for_exit() {
  if (::gettid() == ::getpid()) {
    // The exiting thread's own objects go before any static, whenever that was made.
    struct ExitWatch {
      ~ExitWatch() { retire_plugin(); }
    };
    static thread_local const ExitWatch watch;
  }
}

// Names that the whole process sees are bound before the plugin's own, and MLIR's have no version.
bool sees_another_llvm() {
  for (const char* name : {"LLVMContextCreate", "_ZN4llvm11LLVMContextC1Ev",
                           "_ZN4llvm11raw_ostream5writeEPKcm", "_ZN4mlir11MLIRContextD1Ev"}) {
    if (dlsym(RTLD_DEFAULT, name) != nullptr) {
      return true;
    }
  }
  dlerror();
  return false;
}

// LLVM ends its process when an allocation fails, so it stays out where that could happen.
bool is_short_of_memory() {
  constexpr std::size_t ample = std::size_t{1} << 30U;
  void* const room =
      ::mmap(nullptr, ample, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return room == MAP_FAILED || ::munmap(room, ample) != 0;
}

Plugin open_plugin(const std::string& path) {
  Plugin plugin;
  if (!plugin.open(path.c_str())) {
    std::string cause = dlerror();
    std::ranges::replace(cause, '\n', ' ');
    throw NoCompiler("the compiler cannot be opened: " + cause);
  }
  // This covers an exit from another thread than the main one.
  std::atexit(retire_plugin);
  return plugin;
}

} // namespace

std::optional<PluginReply> compile_in_host(const std::string& plugin,
                                           const CompileRequest& request) {
  if (is_exiting || is_short_of_memory() || sees_another_llvm()) {
    return std::nullopt;
  }
  is_plugin_wanted = true;
  const std::shared_lock in_use(plugin_in_use());
  if (is_exiting) {
    return std::nullopt;
  }
  struct Mark {
    Mark() { is_in_plugin = true; }
    ~Mark() { is_in_plugin = false; }
  } const mark;
  static const Plugin opened = open_plugin(plugin);
  return opened.call(request);
}

} // namespace spardial::detail
