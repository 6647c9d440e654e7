// Turns edge lists into adjacency matrices, in all of which a node has the same row.
#pragma once

#include "io/entries/any_values.hpp"
#include "io/graphs/edge_table.hpp"
#include "io/graphs/node_mapping.hpp"
#include "io/text/line_reader.hpp"

#include <spardial/io.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace spardial::io {

struct EdgeList {
  std::string label;
  detail::ReadTarget* target = nullptr;
  GraphComments comments{};
  /// The sources and the targets.
  std::array<Nodes, 2> ends{};
  AnyValues values{};
  std::array<std::int64_t, 2> extents{};
};

class EdgeLists {
public:
  /// Reads one file's edges. The target must live until make_matrices.
  void gather(LineReader& lines, const EdgeListOptions& options, detail::ReadTarget& target);

  /// Fills every target, and then the mapping that the options ask for.
  void make_matrices(const EdgeListOptions& options);

private:
  std::vector<EdgeList> lists_;
  NodeNames names_;
};

} // namespace spardial::io
