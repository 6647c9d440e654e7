// An element type and a format as plain data.
#pragma once

#include <spardial/element.hpp>
#include <spardial/level.hpp>

#include <array>
#include <cstddef>
#include <span>

namespace spardial::detail {

/// The most dimensions, and the most levels.
inline constexpr int max_rank = 8;

/// Rank 0 is a scalar.
struct TensorType {
  ElementType element = ElementType::f64;
  ElementType index = ElementType::i32;
  ElementType offset = ElementType::i32;
  int rank = 0;
  int level_count = 0;
  std::array<Level, max_rank> levels{};

  [[nodiscard]] constexpr Level level(int position) const {
    return levels[static_cast<std::size_t>(position)];
  }

  [[nodiscard]] constexpr bool is_sparse() const {
    for (int position = 0; position < level_count; ++position) {
      if (level(position).kind != LevelKind::dense) {
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] constexpr bool is_blocked() const { return level_count > rank; }

  /// CSR or CSC.
  [[nodiscard]] constexpr bool is_segmented() const {
    return rank == 2 && level_count == 2 && level(0).kind == LevelKind::dense &&
           level(1).kind == LevelKind::compressed;
  }

  /// COO or a sparse vector: a list of coordinates for each dimension.
  [[nodiscard]] constexpr bool is_list() const {
    return !is_blocked() && rank > 0 &&
           level(0).kind == (rank == 1 ? LevelKind::compressed : LevelKind::repeated);
  }

  /// COO, DCSR or CSF, which a kernel can write entry by entry.
  [[nodiscard]] constexpr bool is_appendable() const {
    bool all_compressed = !is_blocked();
    for (int position = 0; position < level_count; ++position) {
      all_compressed = all_compressed && level(position).kind == LevelKind::compressed;
    }
    return is_list() || all_compressed;
  }

  /// Whether a level has an array of offsets. A list has none: its one segment is all of it.
  [[nodiscard]] constexpr bool has_offsets(int position) const {
    const LevelKind kind = level(position).kind;
    return (kind == LevelKind::compressed || kind == LevelKind::repeated) && !is_list();
  }

  [[nodiscard]] constexpr TensorType with_element(ElementType other) const {
    TensorType type = *this;
    type.element = other;
    return type;
  }

  friend constexpr bool operator==(const TensorType&, const TensorType&) = default;
};

constexpr TensorType make_tensor_type(ElementType element, std::span<const Level> levels,
                                      ElementType index = ElementType::i32,
                                      ElementType offset = ElementType::i32) {
  TensorType type{element, index, offset};
  for (const Level& level : levels) {
    type.levels[static_cast<std::size_t>(type.level_count++)] = level;
    type.rank += level.part == LevelPart::within ? 0 : 1;
  }
  return type;
}

constexpr bool covers_each_dimension(const TensorType& type) {
  std::array<Level, max_rank> first{};
  std::array<int, max_rank> seen{};
  for (int position = 0; position < type.level_count; ++position) {
    const Level level = type.level(position);
    if (level.dimension < 0 || level.dimension >= type.rank || level.block < 1) {
      return false;
    }
    const auto dimension = static_cast<std::size_t>(level.dimension);
    if (++seen[dimension] != (level.part == LevelPart::within ? 2 : 1)) {
      return false;
    }
    if (level.part != LevelPart::within) {
      first[dimension] = level;
    } else if (level.block != first[dimension].block) {
      return false;
    }
  }
  for (std::size_t dimension = 0; dimension < static_cast<std::size_t>(type.rank); ++dimension) {
    if (seen[dimension] != (first[dimension].part == LevelPart::blocks ? 2 : 1)) {
      return false;
    }
  }
  return type.is_sparse() || !type.is_blocked();
}

constexpr bool has_sound_level_kinds(const TensorType& type) {
  bool in_list = false;
  bool all_dense = true;
  for (int position = 0; position < type.level_count; ++position) {
    const Level level = type.level(position);
    const bool is_last = position + 1 == type.level_count;
    if (in_list != (level.kind == LevelKind::singleton) ||
        (level.kind == LevelKind::repeated && is_last) ||
        (level.kind == LevelKind::two_of_four &&
         !(is_last && all_dense && level == level::two_of_four(level.dimension)))) {
      return false;
    }
    in_list = in_list || level.kind == LevelKind::repeated;
    all_dense = all_dense && level.kind == LevelKind::dense;
  }
  return true;
}

} // namespace spardial::detail
