// The files that options write beside a result: a picture, and the map of a graph's nodes.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace spardial::cli {

/// Throws a usage error if the file at `path` exists and does not start with `mark`. A pattern such
/// as *.mtx behind the option would otherwise destroy an input.
void refuse_to_replace_other(std::string_view option, const std::string& path,
                             std::string_view mark);

/// Checks the node map's path before any work is done. An empty path means no map.
void check_node_map(const std::string& path, const std::string& output = "");

/// Throws a usage error if an existing map lists other nodes, since earlier results depend on it.
/// An empty path means no map.
void refuse_to_change_node_map(const std::string& path, std::span<const std::string> nodes);

/// Writes CSV with the columns row, counted from 0, and node. Call it once the result is complete.
/// An empty path means no map.
void save_node_map(const std::string& path, std::span<const std::string> nodes);

} // namespace spardial::cli
