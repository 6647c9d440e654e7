// The cells of the grid: which operations run in which formats, and against which peers.
#pragma once

#include "grid/matrices.hpp"
#include "grid/side.hpp"

#include <optional>
#include <string>
#include <vector>

namespace bench::grid {

struct Cell {
  std::string name;
  Operation operation;
  /// Empty if the other side only checks the answer.
  std::string peer = "Eigen";
  /// The least ratio of the peer's time to SparDial's that is wanted, if one is set.
  std::optional<double> target{};
  bool needs_square = false;
};

/// Cells of one format that share their operands.
struct Suite {
  std::string format;
  MakeSide ours;
  MakeSide theirs;
  std::vector<Cell> cells{};
  MatrixKind matrices = MatrixKind::general;
  Problem (*pose)(const PlainMatrix& matrix) = with_shifted_copy;
  /// Whether both sides get the fill of the blocks as stored zeros.
  bool fills_blocks = false;
};

std::vector<Suite> all_suites();

/// The relative difference that rounding may make between two answers of a cell.
double tolerance_of(const Suite& suite, const Cell& cell);

} // namespace bench::grid
