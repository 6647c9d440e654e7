#include "side_files.hpp"

#include <spardial/detail/files.hpp>
#include <spardial/error.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <system_error>

namespace spardial::cli {
namespace {

constexpr std::string_view node_map_headings = "row,node\n";

std::string node_map_text(std::span<const std::string> nodes) {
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
  return text.str();
}

bool has_contents(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent) && !std::filesystem::is_empty(path, absent);
}

} // namespace

void refuse_to_replace_other(std::string_view option, const std::string& path,
                             std::string_view mark) {
  if (!has_contents(path)) {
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
  // The map is written last, and a result without it has lost its nodes.
  if (!path.starts_with("/dev/") && !has_contents(path) &&
      ::access(full(path).parent_path().c_str(), W_OK) != 0) {
    const std::string cause = std::generic_category().message(errno);
    throw IoError(fmt::format(
        "--node-map: {}: cannot create the file: {}; choose a writable folder", path, cause));
  }
}

void refuse_to_change_node_map(const std::string& path, std::span<const std::string> nodes) {
  if (!has_contents(path)) {
    return;
  }
  std::ostringstream old;
  old << std::ifstream(path, std::ios::binary).rdbuf();
  if (old.view() != node_map_text(nodes)) {
    throw CLI::ValidationError(fmt::format(
        "{} numbers other nodes, and earlier results may depend on it; delete it, or put a new "
        "name after --node-map. Files share one map when one eval reads them together",
        path));
  }
}

void save_node_map(const std::string& path, std::span<const std::string> nodes) {
  // An existing map was already checked to list the same nodes.
  if (path.empty() || has_contents(path)) {
    return;
  }
  detail::write_whole_file("--node-map", path, node_map_text(nodes));
}

} // namespace spardial::cli
