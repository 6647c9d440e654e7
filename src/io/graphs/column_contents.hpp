// What the first cells of a table's column hold.
#pragma once

#include "io/graphs/cells.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace spardial::io {

/// A column has the last of these kinds that one of its cells has.
enum class CellKind : std::uint8_t { empty, whole, fraction, text };

struct ColumnContents {
  CellKind kind = CellKind::empty;
  bool has_numbers = false;
  /// The column has several whole numbers, each above the one before.
  bool rises = false;
  /// The column is 0, 1, 2, ... or 1, 2, 3, ...
  bool counts_rows = false;
  /// All cells are whole numbers with as many digits as a Unix time in seconds or milliseconds.
  bool may_be_times = false;
};

[[nodiscard]] ColumnContents contents_of_column(std::span<const std::vector<Cell>> rows,
                                                std::size_t column);

} // namespace spardial::io
