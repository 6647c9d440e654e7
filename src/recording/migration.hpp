// Files of format version 1 hold kernels. This finds the graphs that they were planned from.
#pragma once

#include "recording/recorded_graph.hpp"

namespace spardial::detail {

struct Migration {
  /// The expressions that the kernel may have been all of. There are none if it cannot be lifted.
  std::vector<RecordedGraph> graphs;
  /// Whether one of them is planned as the same kernel again. Otherwise the kernel must be kept,
  /// since a larger expression may still need it.
  bool gives_kernel = false;
};

/// Throws ParseError for a program that is not well formed.
Migration migrate(const Program& kernel);

} // namespace spardial::detail
