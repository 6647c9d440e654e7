// Reading a tensor of any format, level by level.
#pragma once

#include "storage/integers.hpp"

#include <spardial/detail/storage.hpp>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace spardial::detail {

/// Extents or coordinates, by dimension. Those past the rank are 0.
using Point = std::array<std::int64_t, max_rank>;

Point extents_of(const TensorType& type, const Descriptor& tensor);

/// Formats extents as in "3 x 4", or "3" for a vector.
std::string describe_extents(std::span<const std::int64_t> extents);

/// Formats one of the extents as in "3 rows".
std::string describe_dimension(std::span<const std::int64_t> extents, int dimension);

/// Throws the ShapeError for a range of a slice that leaves the tensor.
[[noreturn]] void refuse_range_outside(std::int64_t first, std::int64_t count, int dimension,
                                       std::span<const std::int64_t> extents);

/// Formats coordinates as in "(3, 4)".
std::string describe_position(std::span<const std::int64_t> coordinates);

inline std::span<const std::int64_t> first_of(const Point& point, int rank) {
  return {point.data(), static_cast<std::size_t>(rank)};
}

constexpr std::int64_t level_coordinate(Level level, std::int64_t coordinate) {
  if (level.part == LevelPart::whole) {
    return coordinate;
  }
  return level.part == LevelPart::blocks ? coordinate / level.block : coordinate % level.block;
}

inline std::int64_t level_extent(Level level, const Descriptor& tensor) {
  return level.part == LevelPart::within ? level.block
                                         : tensor.axis(level.dimension).extent / level.block;
}

struct PositionRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
};

/// The first position in the range whose item is at least `wanted`. The items ascend.
std::int64_t lower_bound(IntegerReader indices, PositionRange range, std::int64_t wanted);

/// The entries of a sparse tensor's level that lie below the entry `parent` of the level above.
inline PositionRange children_of(const TensorType& type, const Descriptor& tensor, int level,
                                 std::int64_t parent) {
  const LevelKind kind = type.level(level).kind;
  if (kind == LevelKind::compressed || kind == LevelKind::repeated) {
    const Axis& axis = tensor.axis(level);
    if (axis.offsets == nullptr) {
      return {0, tensor.size};
    }
    const IntegerReader offsets(axis.offsets, type.offset);
    return {offsets[parent], tensor.layout.windowed
                                 ? offsets[parent] + IntegerReader(axis.counts, type.offset)[parent]
                                 : offsets[parent + 1]};
  }
  std::int64_t count = kind == LevelKind::singleton ? 1 : 2;
  if (kind == LevelKind::dense) {
    count = level_extent(type.level(level), tensor);
  }
  return {parent * count, (parent + 1) * count};
}

/// Whether a tensor is a CSR or CSC view whose entries do not fill its arrays from position 0.
inline bool has_gaps(const TensorType& type, const Descriptor& tensor) {
  return type.is_segmented() &&
         (tensor.layout.windowed || IntegerReader(tensor.axis(1).offsets, type.offset)[0] > 0);
}

template <class Visit>
void visit_level(const TensorType& type, const Descriptor& tensor, int level, std::int64_t parent,
                 Point& point, Visit& visit) {
  const Level current = type.level(level);
  const Axis& axis = tensor.axis(level);
  const IntegerReader indices(axis.indices, type.index);
  const auto [begin, end] = children_of(type, tensor, level, parent);
  std::int64_t& coordinate = point[static_cast<std::size_t>(current.dimension)];
  const std::int64_t base =
      current.part == LevelPart::within ? coordinate - (coordinate % current.block) : 0;
  const std::int64_t step = current.part == LevelPart::blocks ? current.block : 1;
  for (std::int64_t position = begin; position < end; ++position) {
    const std::int64_t here =
        current.kind == LevelKind::dense ? position - begin : indices[position] - axis.origin;
    coordinate = base + (here * step);
    if (level + 1 == type.level_count) {
      visit(static_cast<const Point&>(point), position);
    } else {
      visit_level(type, tensor, level + 1, position, point, visit);
    }
  }
}

/// Calls `visit(coordinates, position of the value)` for a sparse tensor's entries, as stored.
template <class Visit>
void for_each_stored(const TensorType& type, const Descriptor& tensor, Visit&& visit) {
  Point point{};
  visit_level(type, tensor, 0, 0, point, visit);
}

/// Calls `visit(coordinates, position of the value)` for a dense tensor's elements, the last
/// dimension fastest.
template <class Visit> void for_each_element(int rank, const Descriptor& tensor, Visit&& visit) {
  Point point{};
  std::int64_t position = 0;
  for (std::int64_t left = tensor.size; left > 0; --left) {
    visit(static_cast<const Point&>(point), position);
    for (int dimension = rank - 1; dimension >= 0; --dimension) {
      const Axis& axis = tensor.axis(dimension);
      position += axis.stride;
      if (++point[dimension] < axis.extent) {
        break;
      }
      position -= axis.stride * std::exchange(point[dimension], 0);
    }
  }
}

/// The position of the value at a point of a sparse tensor whose indices are sorted, or -1.
std::int64_t find_stored(const TensorType& type, const Descriptor& tensor, const Point& point);

/// Whether the indices of a list, or of a CSR, CSC, DCSR or BSR matrix, are sorted and unique.
bool is_ordered(const TensorType& type, const Descriptor& tensor);

} // namespace spardial::detail
