#include "side_files.hpp"

#include <spardial/detail/files.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sstream>

namespace spardial::cli {
namespace {

constexpr std::string_view node_map_headings = "row,node\n";

} // namespace

void refuse_to_replace_other(std::string_view option, const std::string& path,
                             std::string_view mark) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent) || std::filesystem::is_empty(path, absent)) {
    return;
  }
  std::string start(mark.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  if (start != mark) {
    throw CLI::ValidationError(
        fmt::format("{0} is another kind of file than {1} writes, and {1} would replace it; "
                    "put a new name after {1}",
                    path, option));
  }
}

void check_node_map(const std::string& path, const std::string& output) {
  if (path.empty()) {
    return;
  }
  refuse_to_replace_other("--node-map", path, node_map_headings);
  const auto full = [](const std::string& name) {
    return weakly_canonical(std::filesystem::absolute(name));
  };
  if (path == "-" || (!output.empty() && !path.starts_with("/dev/") &&
                      !output.starts_with("/dev/") && full(path) == full(output))) {
    throw CLI::ValidationError("--node-map needs a file of its own");
  }
}

void save_node_map(const std::string& path, std::span<const std::string> nodes) {
  if (path.empty()) {
    return;
  }
  std::ostringstream text;
  text << node_map_headings;
  for (std::size_t row = 0; row < nodes.size(); ++row) {
    text << row << ',';
    if (nodes[row].find_first_of(",\"\n") == std::string::npos) {
      text << nodes[row] << '\n';
    } else {
      text << std::quoted(nodes[row], '"', '"') << '\n';
    }
  }
  detail::write_whole_file("--node-map", path, text.view());
}

} // namespace spardial::cli
