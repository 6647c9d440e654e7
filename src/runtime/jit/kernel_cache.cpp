#include "runtime/jit/kernel_cache.hpp"

#include "runtime/bundle/recorder.hpp"
#include "runtime/bundle/shelf.hpp"
#include "runtime/fork_guard.hpp"
#include "runtime/jit/cpu.hpp"
#include "runtime/jit/diagnostics.hpp"
#include "runtime/jit/disk_cache.hpp"
#include "runtime/jit/kernel_names.hpp"
#include "runtime/jit/plugin.hpp"
#include "runtime/program/serialise.hpp"
#include "runtime/settings.hpp"

#include <spardial/control.hpp>

#include <fmt/core.h>

#include <chrono>
#include <mutex>
#include <ranges>
#include <unordered_map>

namespace spardial {
namespace detail {
namespace {

struct Entry {
  std::mutex fetching;
  Kernel kernel;
  std::optional<KernelNames> names;

  ~Entry() {
    names.reset();
    unload_kernel(kernel);
  }
};

struct Cache {
  std::mutex mutex;
  std::unordered_map<std::string, std::weak_ptr<Entry>> entries;
  std::size_t size_after_sweep = 0;
  Stats stats;
};

// Never destroyed, since a host's static destructors may still call the library.
Cache& cache() {
  static auto* const instance = new Cache;
  return *instance;
}

std::shared_ptr<Entry> entry_for(const std::string& key) {
  Cache& known = cache();
  const std::lock_guard lock(known.mutex);
  if (known.entries.size() > 2 * known.size_after_sweep) {
    std::erase_if(known.entries, [](const auto& item) { return item.second.expired(); });
    known.size_after_sweep = known.entries.size();
  }
  std::weak_ptr<Entry>& place = known.entries[key];
  std::shared_ptr<Entry> entry = place.lock();
  if (!entry) {
    place = entry = std::make_shared<Entry>();
  }
  return entry;
}

struct Origin {
  const char* action;
  std::size_t Stats::* counter;
};

constexpr Origin compiler{"compiled", &Stats::compiled};
constexpr Origin disk{"loaded from the disk cache", &Stats::disk_hits};
constexpr Origin library{"loaded from the library", &Stats::precompiled_hits};
constexpr Origin bundle{"loaded from a bundle", &Stats::precompiled_hits};

struct Found {
  Code code;
  const Origin* source;
  std::string_view cpu;
};

CodeTarget target_for(std::string_view cpu) { return {machine_of(cpu), settings().schedules}; }

std::optional<Found> find_stored(const std::string& key, std::string_view cpu) {
  const CodeTarget target = target_for(cpu);
  if (std::optional<Code> code = find_in_bundles(key, target)) {
    return Found{std::move(*code), &bundle, cpu};
  }
  if (std::optional<Code> code = find_precompiled(key, target)) {
    return Found{std::move(*code), &library, cpu};
  }
  if (std::optional<Code> code = find_on_disk(key, target)) {
    return Found{std::move(*code), &disk, cpu};
  }
  return std::nullopt;
}

// Code for another kind of CPU may sum in another order, so it is the last resort.
std::optional<Found> find_for_any_cpu(const std::string& key) {
  for (const std::string_view cpu : std::views::reverse(cpu_kinds())) {
    if (auto code = host_can_run(cpu) ? find_in_bundles(key, target_for(cpu)) : std::nullopt) {
      return Found{std::move(*code), &bundle, cpu};
    }
  }
  return std::nullopt;
}

std::string how_to_add(const std::string& key) {
  if (const std::string name = bundle_that_lists(key); !name.empty()) {
    return fmt::format("{} lists it, but has no code that this release can run here{}; rebuild "
                       "that with `spardial compile BUNDLE -o NEW`",
                       name, settings().schedules ? "" : " with SPARDIAL_SCHEDULES=off");
  }
  return "to add it, run with SPARDIAL_RECORD=LIST, then `spardial compile LIST -o BUNDLE`, and "
         "set SPARDIAL_BUNDLE=BUNDLE";
}

Found fetch(const Program& program, const std::string& key) {
  const std::string_view cpu = resolve_cpu(settings().cpu);
  if (!host_can_run(cpu)) {
    throw CompileError(fmt::format("SPARDIAL_CPU is {}, which this CPU cannot run", cpu));
  }
  std::optional<Found> found = find_stored(key, cpu);
  // Only a compilation has stages to dump.
  if (found && settings().dump_folder.empty()) {
    return std::move(*found);
  }
  try {
    CompileRequest request;
    request.program = &program;
    CompileResult result = run_compiler(std::move(request));
    found = Found{{std::move(result.schedule), std::move(result.image)}, &compiler, cpu};
    store_on_disk(program, target_for(cpu), found->code);
  } catch (const NoCompiler& absence) {
    if (!found && settings().cpu == "host") {
      found = find_for_any_cpu(key);
    }
    if (!found) {
      throw CompileError(fmt::format("no kernel exists for {}, and {}; {}", formula_of(program),
                                     absence.what(), how_to_add(key)));
    }
  }
  return std::move(*found);
}

void fill(Entry& entry, const Program& program, const std::string& key) {
  // First, so that a run that lacks the kernel still says which it is.
  if (!settings().recording.empty()) {
    add_to_recording(settings().recording, program);
  }
  const auto start = std::chrono::steady_clock::now();
  const auto [code, source, cpu] = fetch(program, key);
  entry.kernel = load_kernel(code.image);
  entry.names.emplace(program, code.schedule, entry.kernel);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  const bool is_hosts = settings().cpu == "host" && cpu == resolve_cpu("host");
  log_kernel(source->action, taken.count(), program, code.schedule,
             is_hosts ? fmt::format("host ({})", cpu) : std::string(cpu));

  const std::lock_guard lock(cache().mutex);
  ++(cache().stats.*source->counter);
  cache().stats.compile_seconds += source == &compiler ? taken.count() : 0;
}

} // namespace

std::shared_ptr<const Kernel> kernel_for(const Program& program) {
  const ForkGuard guard;
  const std::string key = serialise(program);
  const std::shared_ptr<Entry> entry = entry_for(key);
  const std::lock_guard fetching(entry->fetching);
  if (entry->kernel.run == nullptr) {
    fill(*entry, program, key);
  }
  return {entry, &entry->kernel};
}

} // namespace detail

Stats stats() {
  const detail::ForkGuard guard;
  const std::lock_guard lock(detail::cache().mutex);
  return detail::cache().stats;
}

} // namespace spardial
