// Reading a pattern in row groups, to move values in and out of it.
#pragma once

#include "storage/packing/row_groups.hpp"

#include <vector>

namespace spardial::detail {

/// One group, or several single rows that follow each other in the matrix as in the panel. Those
/// are contiguous in CSR too, so that one call can copy or compare them.
struct Piece {
  /// The first row and the length of each group.
  const std::int32_t* words;
  std::int64_t groups;
  std::int64_t height;
  /// The entries of the row that are in earlier tiles.
  std::int64_t rank;
  /// The columns of all the groups together.
  std::int64_t length;
  /// Where the piece starts in the pattern's columns and in the slots.
  std::int64_t column;
  std::int64_t slot;

  [[nodiscard]] std::int64_t row() const { return words[0]; }
  [[nodiscard]] std::int64_t length_of(std::int64_t group) const { return words[(2 * group) + 1]; }
};

/// Calls `visit(piece)` for each piece of a panel, in the order of the slots.
template <class Visit>
void for_each_piece(const RowGroups& pattern, std::int64_t panel, const Visit& visit) {
  const std::int32_t* word = pattern.words.data() + pattern.panels[panel][row_groups::word];
  std::int64_t column = pattern.panels[panel][row_groups::column];
  std::int64_t slot = pattern.panels[panel][row_groups::slot];
  const auto take = [&](std::int64_t groups, std::int64_t height, std::int64_t rank,
                        std::int64_t length) {
    visit(Piece{word, groups, height, rank, length, column, slot});
    word += 2 * groups;
    column += length;
    slot += length * height;
  };
  for (int section = 0; section < row_groups::tiles; ++section) {
    const std::int64_t height = row_groups::heights[section];
    for (std::int64_t left = *word++; left > 0;) {
      std::int64_t groups = 1;
      std::int64_t length = word[1];
      for (; height == 1 && groups < left && word[2 * groups] == word[0] + groups; ++groups) {
        length += word[(2 * groups) + 1];
      }
      take(groups, height, 0, length);
      left -= groups;
    }
  }
  const std::int64_t first_row = *word++;
  std::vector<std::int64_t> seen(*word++);
  for (std::int64_t left = *word++; left > 0; --left) {
    const std::int64_t length = word[1];
    take(1, 1, (seen[word[0] - first_row] += length) - length, length);
  }
}

} // namespace spardial::detail
