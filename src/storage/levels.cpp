#include "storage/levels.hpp"

#include "storage/repeat_sum.hpp"

#include <spardial/detail/add_element.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace spardial::detail {
namespace {

// Visits the place of each value that an unsorted tensor has at a point.
void visit_repeats(const TensorType& type, const Descriptor& tensor, const Point& point,
                   const auto& visit) {
  const auto visit_match = [&](const Point& stored, std::int64_t place) {
    if (stored == point) {
      visit(place);
    }
  };
  Point walked = point;
  const bool by_segment = type.is_segmented();
  visit_level(type, tensor, by_segment ? 1 : 0, by_segment ? point[type.level(0).dimension] : 0,
              walked, visit_match);
}

} // namespace

Point extents_of(const TensorType& type, const Descriptor& tensor) {
  Point extents{};
  for (int dimension = 0; dimension < type.rank; ++dimension) {
    extents[dimension] = tensor.axis(dimension).extent;
  }
  return extents;
}

std::string describe_extents(std::span<const std::int64_t> extents) {
  return fmt::format("{}", fmt::join(extents, " x "));
}

std::string describe_dimension(std::span<const std::int64_t> extents, int dimension) {
  if (extents.size() > 2) {
    return fmt::format("an extent of {} in dimension {}", extents[dimension], dimension);
  }
  const char* name = extents.size() == 1 ? "element" : (dimension == 0 ? "row" : "column");
  return fmt::format("{} {}{}", extents[dimension], name, extents[dimension] == 1 ? "" : "s");
}

std::string describe_position(std::span<const std::int64_t> coordinates) {
  return fmt::format("({})", fmt::join(coordinates, ", "));
}

std::int64_t lower_bound(IntegerReader indices, PositionRange range, std::int64_t wanted) {
  while (range.begin < range.end) {
    const std::int64_t middle = range.begin + ((range.end - range.begin) / 2);
    if (indices[middle] < wanted) {
      range.begin = middle + 1;
    } else {
      range.end = middle;
    }
  }
  return range.begin;
}

std::int64_t level_size(const TensorType& type, const Descriptor& tensor, int level) {
  std::int64_t size = 1;
  for (int above = 0; above <= level; ++above) {
    if (type.has_offsets(above)) {
      size = IntegerReader(tensor.axis(above).offsets, type.offset)[size];
    } else {
      size *= children_of(type, tensor, above, 0).end;
    }
  }
  return size;
}

std::int64_t find_stored(const TensorType& type, const Descriptor& tensor, const Point& point) {
  PositionRange matches{0, 1};
  for (int level = 0; level < type.level_count; ++level) {
    const Level current = type.level(level);
    const Axis& axis = tensor.axis(level);
    const std::int64_t wanted = level_coordinate(current, point[current.dimension]) + axis.origin;
    if (current.kind != LevelKind::singleton) {
      matches = children_of(type, tensor, level, matches.begin);
    }
    if (current.kind == LevelKind::dense) {
      matches = {matches.begin + wanted, matches.begin + wanted + 1};
      continue;
    }
    const IntegerReader indices(axis.indices, type.index);
    matches = {lower_bound(indices, matches, wanted), lower_bound(indices, matches, wanted + 1)};
    if (matches.begin == matches.end) {
      return -1;
    }
  }
  return matches.begin;
}

std::int64_t find_entry(const TensorType& type, const Descriptor& matrix,
                        std::array<std::int64_t, 2> position) {
  const Point point{position[0], position[1]};
  if (!matrix.layout.unordered) {
    return find_stored(type, matrix, point);
  }
  std::int64_t found = -1;
  visit_repeats(type, matrix, point, [&](std::int64_t place) { found = place; });
  return found;
}

void read_sparse_element(const TensorType& type, const Descriptor& tensor,
                         std::span<const std::int64_t> coordinates, void* value) {
  Point point{};
  std::ranges::copy(coordinates, point.begin());
  const ValueArray values(tensor.values, type.element);
  const ValueArray result(value, type.element);
  if (!tensor.layout.unordered) {
    if (const std::int64_t position = find_stored(type, tensor, point); position >= 0) {
      result.set(0, values[position]);
    }
    return;
  }
  RepeatSum repeats("at", result, type.element);
  visit_repeats(type, tensor, point, [&](std::int64_t place) { repeats.add(0, values[place]); });
  repeats.finish();
}

} // namespace spardial::detail
