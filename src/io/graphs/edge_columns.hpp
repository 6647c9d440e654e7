// Which columns of an edge list hold an edge's nodes and its value.
#pragma once

#include "io/graphs/cells.hpp"
#include "io/text/line_reader.hpp"

#include <spardial/io.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace spardial::io {

using TableRow = std::vector<Cell>;

struct EdgeColumns {
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> weight;
  /// Gephi says in this column whether an edge is directed.
  std::optional<std::size_t> direction;
  /// The heading of each column, if the table has headings. A column of row names has an empty one.
  std::vector<std::string> headings;
};

/// A heading is known as a whole, as "source" is, or by a word, as "from_station" is.
enum class HeadingMatch : std::uint8_t { whole, word };

/// Whether a row has known headings for both nodes, or one that the options name.
[[nodiscard]] bool names_both_nodes(const TableRow& row, const EdgeListOptions& options,
                                    HeadingMatch match = HeadingMatch::word);

/// Assigns roles to columns, from any headings and the first rows below them. Throws a ParseError
/// about `line` if the choice is in doubt.
[[nodiscard]] EdgeColumns choose_columns(const TableRow& headings, std::span<const TableRow> edges,
                                         const EdgeListOptions& options, const LineReader& lines,
                                         std::int64_t line);

} // namespace spardial::io
