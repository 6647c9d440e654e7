// spardial cache info|clear: the disk cache.
#include "subcommands.hpp"
#include "terminal/report.hpp"

#include <spardial/detail/tools.hpp>

#include <fmt/format.h>

#include <iostream>

namespace spardial::cli {
namespace {

std::string in_units(std::int64_t bytes) {
  const double kibibytes = static_cast<double>(bytes) / 1024;
  return kibibytes < 1024 ? fmt::format("{:.0f} KiB", kibibytes)
                          : fmt::format("{:.1f} MiB", kibibytes / 1024);
}

void print_info(bool as_json) {
  const detail::CacheReport cache = detail::inspect_cache();
  const std::string problem = cache.limit == 0 ? "SPARDIAL_CACHE_SIZE is off" : cache.problem;
  if (as_json) {
    Report report;
    report.add_text("folder", cache.folder);
    report.add_flag("in_use", problem.empty());
    report.add_text("problem", problem);
    report.add_count("kernels", cache.kernels);
    report.add_count("bytes", cache.bytes);
    report.add_count("limit_bytes", cache.limit);
    report.print(true);
    return;
  }
  std::cout << fmt::format("folder:  {}\nstate:   {}\nkernels: {}\nsize:    {} of {}\n",
                           cache.folder.empty() ? "none" : cache.folder,
                           problem.empty() ? "in use" : "not used: " + problem, cache.kernels,
                           in_units(cache.bytes), in_units(cache.limit));
}

void clear() {
  const detail::CacheReport removed = detail::clear_cache();
  std::cout << fmt::format("removed {} kernel{}, {}, from {}\n", removed.kernels,
                           removed.kernels == 1 ? "" : "s", in_units(removed.bytes),
                           removed.folder);
}

} // namespace

void add_cache(CLI::App& app) {
  CLI::App* command = app.add_subcommand("cache", "Show or clear the disk cache");
  command->require_subcommand(0, 1);
  CLI::App* info = command->add_subcommand("info", "Print its folder, state and size");
  const CLI::Option* json = info->add_flag("--json")->description("Print JSON");
  info->callback([json] { print_info(json->count() > 0); });
  command->add_subcommand("clear", "Remove its kernels, and no other files")->callback(clear);
  command->callback([command] {
    if (command->get_subcommands().empty()) {
      throw CLI::RequiredError("info or clear");
    }
  });
}

} // namespace spardial::cli
