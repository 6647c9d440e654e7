#include "cache/kernel_cache.hpp"

#include "cache/bundle_registry.hpp"
#include "cache/cpu.hpp"
#include "cache/diagnostics.hpp"
#include "cache/disk_cache.hpp"
#include "cache/kernel_names.hpp"
#include "cache/plugin.hpp"
#include "ir/serialise.hpp"
#include "support/fork_guard.hpp"
#include "support/settings.hpp"

#include <spardial/control.hpp>

#include <fmt/format.h>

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

// The cache is never destroyed, since a host's static destructors may still call the library.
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

Code compile_and_store(const Program& program, std::string_view kind, std::string target) {
  CompileResult result =
      run_compiler({.program = &program, .target = std::move(target), .last_stage = {}});
  Code code{std::move(result.schedule), std::move(result.image)};
  store_on_disk(program, target_for(kind), code);
  return code;
}

std::string how_to_add(const std::string& key, std::string_view kind) {
  const DeviceTarget* device = find_device_target(kind);
  constexpr std::array<std::string_view, 5> targets{"cusparse", "cusparse", "rocdl", "spirv",
                                                    "vulkan"};
  const std::string option =
      device == nullptr
          ? ""
          : fmt::format(" --target {}", targets[static_cast<std::size_t>(device->code)]);
  if (const std::string name = bundle_that_lists(key); !name.empty()) {
    return fmt::format("{} lists it, but has no code that this release can run on {}{}; make "
                       "such code with `spardial compile BUNDLE{} -o NEW`, and load NEW",
                       name, kind, settings().schedules ? "" : " with SPARDIAL_SCHEDULES=off",
                       option);
  }
  return fmt::format("to add it, run with SPARDIAL_RECORD=LIST, then `spardial compile LIST{} -o "
                     "BUNDLE`, and set SPARDIAL_BUNDLE=BUNDLE",
                     option);
}

// Code for the other kinds may sum in another order, so it is the last resort.
Found fetch(const Program& program, const std::string& key, std::string_view kind,
            const std::vector<std::string_view>& others) {
  std::optional<Found> found = find_stored(key, kind);
  // Only a compilation has stages to dump.
  if (found && settings().dump_folder.empty()) {
    return std::move(*found);
  }
  try {
    const std::string_view named = find_device_target(kind) == nullptr ? settings().cpu : kind;
    found = Found{compile_and_store(program, kind, std::string(named)), &compiler, kind};
  } catch (const NoCompiler& absence) {
    for (const std::string_view other : others) {
      if (auto code = found ? std::nullopt : find_in_bundles(key, target_for(other))) {
        found = Found{std::move(*code), &bundle, other};
      }
    }
    if (!found) {
      throw NoCompiler(fmt::format("no kernel exists for {}, and {}; {}", formula_of(program),
                                   absence.what(), how_to_add(key, kind)));
    }
  }
  return std::move(*found);
}

using Clock = std::chrono::steady_clock;

void account_for(const Program& program, const Found& found, Clock::time_point start) {
  const std::chrono::duration<double> taken = Clock::now() - start;
  const bool is_hosts = settings().cpu == "host" && found.cpu == resolve_cpu("host");
  log_kernel(found.source->action, taken.count(), program, found.code.schedule,
             is_hosts ? fmt::format("host ({})", found.cpu) : std::string(found.cpu));

  const std::lock_guard lock(cache().mutex);
  ++(cache().stats.*found.source->counter);
  cache().stats.compile_seconds += found.source == &compiler ? taken.count() : 0;
}

void fill(Entry& entry, const Program& program, const std::string& key) {
  const auto start = Clock::now();
  const std::string_view cpu = resolve_cpu(settings().cpu);
  if (!host_can_run(cpu)) {
    throw CompileError(fmt::format("SPARDIAL_CPU is {}, which this CPU cannot run", cpu));
  }
  std::vector<std::string_view> others;
  if (settings().cpu == "host") {
    std::ranges::copy_if(std::views::reverse(cpu_kinds()), std::back_inserter(others),
                         host_can_run);
  }
  const Found found = fetch(program, key, cpu, others);
  entry.kernel = load_kernel(found.code.image);
  entry.names.emplace(program, found.code.schedule, entry.kernel);
  account_for(program, found, start);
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

Code code_for(const Program& program, std::span<const DeviceTarget* const> targets) try {
  const ForkGuard guard;
  const auto start = Clock::now();
  std::vector<std::string_view> kinds;
  std::ranges::transform(targets, std::back_inserter(kinds), &DeviceTarget::name);
  Found found = fetch(program, serialise(program), kinds.front(), kinds);
  account_for(program, found, start);
  return std::move(found.code);
} catch (const NoCompiler&) {
  throw;
} catch (const CompileError& fault) {
  throw DeviceError(fault.what());
}

Code compile_or_reuse(const Program& program, std::string_view kind) {
  std::optional<Code> code = settings().dump_folder.empty()
                                 ? find_on_disk(serialise(program), target_for(kind))
                                 : std::nullopt;
  return code ? std::move(*code) : compile_and_store(program, kind, std::string(kind));
}

} // namespace detail

Stats stats() {
  const detail::ForkGuard guard;
  const std::lock_guard lock(detail::cache().mutex);
  return detail::cache().stats;
}

} // namespace spardial
