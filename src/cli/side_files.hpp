// The files that options write beside a result: a picture, and the map of a graph's nodes.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace spardial::cli {

/// It is a wrong call if `path` is a file of another kind than one that starts with `mark`. A
/// pattern such as *.mtx behind the option would otherwise destroy an input.
void refuse_to_replace_other(std::string_view option, const std::string& path,
                             std::string_view mark);

/// Throws before any work is done. An empty path stands for no map, here and below.
void check_node_map(const std::string& path, const std::string& output = "");

/// Earlier results depend on an existing map, so it is a wrong call if it lists other nodes.
void refuse_to_change_node_map(const std::string& path, std::span<const std::string> nodes);

/// Writes CSV with the columns row, counted from 0, and node. Call it once the result is complete.
void save_node_map(const std::string& path, std::span<const std::string> nodes);

} // namespace spardial::cli
