#include "runtime/jit/kernel_cache.hpp"

#include "runtime/jit/diagnostics.hpp"
#include "runtime/jit/plugin.hpp"

#include <spardial/control.hpp>

#include <chrono>
#include <mutex>
#include <unordered_map>

namespace spardial {
namespace detail {
namespace {

struct Entry {
  std::mutex compiling;
  Kernel kernel;
};

struct Cache {
  std::mutex mutex;
  std::unordered_map<std::string, Entry> entries;
  Stats stats;
};

// Never destroyed, since a host's static destructors may still call the library.
Cache& cache() {
  static auto* const instance = new Cache;
  return *instance;
}

} // namespace

const Kernel& kernel_for(const Program& program) {
  std::string key = describe_program(program);
  Entry& entry = [&]() -> Entry& {
    const std::lock_guard lock(cache().mutex);
    return cache().entries[std::move(key)];
  }();
  const std::lock_guard compiling(entry.compiling);
  if (entry.kernel.run == nullptr) {
    const auto start = std::chrono::steady_clock::now();
    CompileRequest request;
    request.program = &program;
    const CompileResult result = run_compiler(std::move(request));
    entry.kernel = load_kernel(result.image);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    log_compilation(program, result, taken.count());
    const std::lock_guard lock(cache().mutex);
    ++cache().stats.compiled;
    cache().stats.compile_seconds += taken.count();
  }
  return entry.kernel;
}

} // namespace detail

Stats stats() {
  const std::lock_guard lock(detail::cache().mutex);
  return detail::cache().stats;
}

} // namespace spardial
