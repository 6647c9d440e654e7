// Conversions from and to BSR and BSC. Only the pattern of blocks is ever sorted, and each value
// moves once.
#pragma once

#include "storage/matrix_arrays.hpp"

#include <optional>

namespace spardial::detail {

/// Whether a type is BSR or BSC, with blocks in either order.
constexpr bool is_block_matrix(const TensorType& type) {
  return type.rank == 2 && type.level_count == 4 && type.level(0).kind == LevelKind::dense &&
         type.level(1).kind == LevelKind::compressed && type.level(1).part == LevelPart::blocks &&
         type.level(2).kind == LevelKind::dense && type.level(3).kind == LevelKind::dense;
}

/// How the values of a block lie. Both arrays are by dimension.
struct BlockShape {
  std::array<std::int64_t, 2> extents{};
  std::array<std::int64_t, 2> strides{};

  explicit BlockShape(const TensorType& type) {
    const Level slow = type.level(2);
    const Level fast = type.level(3);
    extents[slow.dimension] = slow.block;
    extents[fast.dimension] = strides[slow.dimension] = fast.block;
    strides[fast.dimension] = 1;
  }

  [[nodiscard]] std::int64_t area() const { return extents[0] * extents[1]; }
};

/// Converts a block matrix to a plain or a block type. Returns nothing if it has repeated blocks,
/// or if a step on the way would take much more memory than the result.
std::optional<OwnedTensor> convert_from_blocks(const WantedMatrix& destination,
                                               const TensorType& type, const Descriptor& matrix);

/// Converts a plain matrix to a block type. Returns nothing if its extents dwarf its entries.
std::optional<OwnedTensor> convert_to_blocks(const WantedMatrix& destination,
                                             const TensorType& type, const Descriptor& matrix);

} // namespace spardial::detail
