// The lines of an edge list, checked and one at a time.
#pragma once

#include "io/graphs/cells.hpp"
#include "io/graphs/edge_table.hpp"
#include "io/graphs/local_numbers.hpp"
#include "io/text/line_reader.hpp"

#include <spardial/io.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace spardial::io {

class EdgeLines {
public:
  EdgeLines(LineReader& lines, const EdgeListOptions& options);

  /// Moves to the next edge. Returns false at the end of the file, and throws if edges are known to
  /// be missing.
  bool advance();

  /// The node at the edge's start (0) or end (1).
  [[nodiscard]] std::int64_t node_number(std::size_t end);
  [[nodiscard]] std::string node_name(std::size_t end) const;

  /// The edge's value as C writes numbers, or nothing if it is 1.
  [[nodiscard]] std::string_view value();

  /// Whether the edge's own line calls it undirected.
  [[nodiscard]] bool is_undirected() const;

  [[nodiscard]] const EdgeTable& table() const { return table_; }

private:
  bool split();
  [[nodiscard]] bool repeats_headings() const;
  void check_width();
  void check_count() const;
  [[nodiscard]] const Cell& cell(std::size_t column, std::string_view role) const;
  [[nodiscard]] std::string describe(std::size_t column) const;

  LineReader& lines_;
  const EdgeListOptions& options_;
  EdgeTable table_;
  LocalNumbers node_digits_{'.'};
  TableRow cells_;
  /// The lines of an edge that has a line break inside quotes.
  std::string joined_;
  std::size_t width_ = 0;
  std::int64_t edges_found_ = 0;
};

} // namespace spardial::io
