#include "cache/disk_cache.hpp"

#include "cache/bundle_registry.hpp"
#include "cache/cache_folder.hpp"
#include "cache/diagnostics.hpp"
#include "cache/plugin.hpp"
#include "ir/serialise.hpp"
#include "support/settings.hpp"

#include <spardial/detail/tools.hpp>
#include <spardial/error.hpp>

#include <fmt/format.h>

#include <system_error>

namespace spardial::detail {
namespace {

// Where only the runtime is installed, it reads what the compiler of its own build wrote.
std::string_view build_identity() {
  return compiler_identity().empty() ? precompiler_identity() : compiler_identity();
}

bool is_in_use() { return settings().cache_bytes > 0 && !build_identity().empty(); }

std::string name_of_entry(const std::string& key, const CodeTarget& target) {
  return cache_name(
      fmt::format("{} {} {} {}", build_identity(), target.machine, target.use_schedules, key),
      kernel_ending);
}

} // namespace

std::optional<Code> find_on_disk(const std::string& key, const CodeTarget& target) {
  if (!is_in_use()) {
    return std::nullopt;
  }
  const CacheFolder folder(CacheFolder::IfMissing::leave);
  const std::string name = name_of_entry(key, target);
  const std::optional<std::string> text = folder.read(name);
  if (!text) {
    return std::nullopt;
  }
  try {
    // The name is only a hash. The entry itself says what it is for.
    const Bundle entry = parse_bundle(*text, name);
    if (entry.compiler == build_identity() && entry.convention == calling_convention &&
        entry.items.size() == 1 && entry.items[0].program == key &&
        entry.items[0].code.size() == 1 && entry.items[0].code[0].target == target) {
      return decode(entry.items[0].code[0]);
    }
  } catch (const ParseError& error) {
    log_line(fmt::format("removed from the disk cache: {}", error.what()));
    folder.remove(name);
  }
  return std::nullopt;
}

void store_on_disk(const Program& program, const CodeTarget& target, const Code& code) {
  if (!is_in_use() || compiler_was_replaced()) {
    return;
  }
  BundleWriter entry(build_identity());
  entry.add(program);
  entry.add(target, code);
  CacheFolder folder(CacheFolder::IfMissing::create);
  if (!folder.write(name_of_entry(serialise(program), target), std::move(entry).finish())) {
    log_line(fmt::format("not kept in the disk cache {}: {}", settings().cache_folder,
                         folder.problem()));
  }
}

CacheReport inspect_cache() {
  const CacheFolder folder(CacheFolder::IfMissing::leave);
  CacheReport report{settings().cache_folder, folder.problem(), 0, 0, settings().cache_bytes};
  for (const CacheFolder::File& file : folder.files()) {
    report.kernels += file.name.ends_with(kernel_ending) ? 1 : 0;
    report.bytes += file.bytes;
  }
  return report;
}

CacheReport clear_cache() {
  CacheReport report = inspect_cache();
  if (!report.problem.empty()) {
    throw IoError(fmt::format("the cache \"{}\" is left alone: {}", report.folder, report.problem));
  }
  const CacheFolder folder(CacheFolder::IfMissing::leave);
  for (const CacheFolder::File& file : folder.files()) {
    if (!folder.remove(file.name)) {
      throw IoError(fmt::format("{}/{} cannot be removed: {}", report.folder, file.name,
                                std::generic_category().message(errno)));
    }
  }
  return report;
}

} // namespace spardial::detail
