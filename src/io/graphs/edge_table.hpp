// What the first lines of an edge list say: its comments, separator, title and headings.
#pragma once

#include "io/graphs/edge_columns.hpp"
#include "io/graphs/local_numbers.hpp"
#include "io/text/line_reader.hpp"

#include <spardial/io.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace spardial::io {

/// What SNAP's and KONECT's comments say of a graph.
struct GraphComments {
  bool is_undirected = false;
  /// KONECT counts from 1, and has a time in the fourth column.
  bool is_konect = false;
  bool is_bipartite = false;
  /// Each line is an edge of its own, even if another lists its reverse.
  bool is_multigraph = false;
  std::int64_t edges = -1;
  /// The counts of sources and of targets.
  std::array<std::int64_t, 2> nodes{};
};

struct EdgeTable {
  GraphComments comments;
  char separator = ' ';
  /// The largest count of cells in any of the first rows.
  std::size_t width = 0;
  EdgeColumns columns;
  LocalNumbers weights;
  /// Text is quoted even where nothing needs it, so a bare NA is no name.
  bool quotes_text = false;
  /// Among named nodes, the first row may be headings or an edge. These are its two names, and only
  /// the rest of the file can confirm the guess.
  std::vector<std::string> doubtful_names;
  std::int64_t doubtful_line = 0;
};

/// Reads all that stands above the first edge.
[[nodiscard]] EdgeTable read_table_head(LineReader& lines, const EdgeListOptions& options);

/// Whether a comment or a heading shows that a file is an edge list. No line is consumed.
[[nodiscard]] bool is_marked_as_edge_list(LineReader& lines);

} // namespace spardial::io
