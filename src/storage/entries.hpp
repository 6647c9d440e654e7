// A list of entries, seen through the levels of the format that it is to be packed into.
#pragma once

#include "storage/levels.hpp"
#include "storage/memory.hpp"

#include <array>
#include <cstdint>
#include <span>

namespace spardial::detail {

/// An entry with its sort key. Entries with equal keys keep their order.
struct Place {
  std::int64_t key;
  std::int64_t entry;

  bool operator<(const Place& other) const {
    return key != other.key ? key < other.key : entry < other.entry;
  }
};

class SortedEntries {
public:
  using Coordinates = std::array<IntegerReader, max_rank>;

  /// `coordinates` are by dimension, and in range. Entries at one position keep their order.
  SortedEntries(const TensorType& type, const Descriptor& shape, const Coordinates& coordinates,
                std::int64_t count, Source source);

  [[nodiscard]] std::int64_t size() const { return count_; }

  /// The entry that comes at a place of the storage order.
  [[nodiscard]] std::int64_t operator[](std::int64_t place) const {
    return order_.data() == nullptr ? place : order_[place];
  }

  [[nodiscard]] std::int64_t coordinate(std::int64_t entry, int level) const {
    const Level current = type_.level(level);
    return level_coordinate(current, coordinates_[current.dimension][entry]);
  }

  /// The outermost level at which two entries differ, or the number of levels.
  [[nodiscard]] int first_difference(std::int64_t a, std::int64_t b) const {
    int level = 0;
    while (level < type_.level_count && coordinate(a, level) == coordinate(b, level)) {
      ++level;
    }
    return level;
  }

private:
  [[nodiscard]] bool precedes(std::int64_t a, std::int64_t b) const;
  void sort(const Descriptor& shape, Source source);
  void sort_by_keys(std::span<std::int64_t> entries, const Point& extents, Place* places) const;

  const TensorType& type_;
  Coordinates coordinates_;
  std::int64_t count_;
  WorkArray<std::int64_t> order_;
};

} // namespace spardial::detail
