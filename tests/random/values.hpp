// A tensor as a full array in which elements may be absent.
#pragma once

#include "number.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace random_test {

/// Extents or coordinates.
using Point = std::vector<std::int64_t>;

using Cell = std::optional<Number>;

inline std::size_t volume_of(const Point& extents) {
  std::size_t volume = 1;
  for (const std::int64_t extent : extents) {
    volume *= static_cast<std::size_t>(extent);
  }
  return volume;
}

/// In row-major order.
template <class Visit> void for_each_point(const Point& extents, const Visit& visit) {
  Point point(extents.size());
  for (std::size_t rest = volume_of(extents); rest > 0; --rest) {
    visit(std::as_const(point));
    for (std::size_t k = point.size(); k-- > 0;) {
      if (++point[k] < extents[k]) {
        break;
      }
      point[k] = 0;
    }
  }
}

struct Values {
  Values() = default;
  Values(Point shape, bool is_sparse)
      : extents(std::move(shape)), sparse(is_sparse), cells(volume_of(extents)) {}

  Point extents;
  bool sparse = false;
  std::vector<Cell> cells;

  [[nodiscard]] std::size_t position_of(const Point& point) const {
    std::int64_t position = 0;
    for (std::size_t k = 0; k < point.size(); ++k) {
      position = (position * extents[k]) + point[k];
    }
    return static_cast<std::size_t>(position);
  }

  Cell& operator[](const Point& point) { return cells[position_of(point)]; }
  const Cell& operator[](const Point& point) const { return cells[position_of(point)]; }
};

/// Calls `visit(point, number)` for the elements that are present.
template <class Visit> void for_each_entry(const Values& values, const Visit& visit) {
  for_each_point(values.extents, [&](const Point& point) {
    if (const Cell& cell = values[point]) {
      visit(point, *cell);
    }
  });
}

inline Values made_dense(Values values, const Number& fill = {}) {
  values.sparse = false;
  for (Cell& cell : values.cells) {
    cell = cell.value_or(fill);
  }
  return values;
}

/// A dense tensor loses its zeros; a sparse one stays as it is.
inline Values made_sparse(Values values) {
  for (Cell& cell : values.cells) {
    if (!values.sparse && cell && is_zero(*cell)) {
      cell.reset();
    }
  }
  values.sparse = true;
  return values;
}

} // namespace random_test
