#include "storage/validate.hpp"

#include "storage/entries.hpp"
#include "storage/index_scans.hpp"
#include "storage/owned_tensor.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

namespace spardial::detail {
namespace {

std::string dimension_name(int dimension, std::size_t rank) {
  if (rank == 2) {
    return dimension == 0 ? "row" : "column";
  }
  return fmt::format("dimension {}", dimension);
}

[[noreturn]] void refuse_index(const char* operation, std::span<const std::int64_t> extents,
                               int dimension, std::int64_t index, std::int64_t position) {
  throw StructureError(fmt::format(
      "{}: the {} index at position {} is {}, but the shape is {}; indices count from 0", operation,
      dimension_name(dimension, extents.size()), position, index, describe_extents(extents)));
}

void check_present(const char* operation, const char* name, const void* data, std::int64_t size) {
  if (data == nullptr && size > 0) {
    throw StructureError(
        fmt::format("{}: the pointer to the {} is null, but there are {}", operation, name, size));
  }
}

void check_length(const char* operation, const char* name, Array array, std::int64_t entries) {
  if (array.size != Array::unknown_size && array.size != entries) {
    throw StructureError(fmt::format("{}: the last offset is {}, but there are {} {}", operation,
                                     entries, array.size, name));
  }
  check_present(operation, name, array.data, entries);
}

void set_values(const TensorType& type, Array values, std::int64_t count, Descriptor& view) {
  view.values = const_cast<void*>(values.data);
  view.size = count;
  view.begin = reinterpret_cast<std::uintptr_t>(values.data);
  view.end =
      view.begin + static_cast<std::uintptr_t>(checked_product(count, size_of(type.element)));
}

void check_offsets(const char* operation, const TensorType& type, const Descriptor& view) {
  const std::int64_t segments = level_extent(type.level(0), view);
  const IntegerReader offsets(view.axis(1).offsets, type.offset);
  if (offsets[0] < 0) {
    throw StructureError(fmt::format("{}: the first offset is {}", operation, offsets[0]));
  }
  for (std::int64_t segment = 0; segment < segments; ++segment) {
    if (offsets[segment + 1] < offsets[segment]) {
      throw StructureError(fmt::format("{}: the offsets decrease at position {}, from {} to {}",
                                       operation, segment + 1, offsets[segment],
                                       offsets[segment + 1]));
    }
    if (view.layout.windowed) {
      const std::int64_t count = IntegerReader(view.axis(1).counts, type.offset)[segment];
      const std::int64_t room = offsets[segment + 1] - offsets[segment];
      if (count < 0 || count > room) {
        throw StructureError(fmt::format("{}: {} {} counts {} entries, but has room for {}",
                                         operation, dimension_name(type.level(0).dimension, 2),
                                         segment, count, room));
      }
    }
  }
}

void check_indices(const char* operation, const TensorType& type, Descriptor& view) {
  const int dimension = type.level(1).dimension;
  const Point extents = extents_of(type, view);
  const IntegerReader indices(view.axis(1).indices, type.index);
  const std::int64_t origin = view.axis(1).origin;
  view.layout.unordered = view.layout.has_repeats = false;
  std::vector<std::int64_t> sorted;
  for (std::int64_t segment = 0; segment < extents[1 - dimension]; ++segment) {
    const auto [begin, end] = children_of(type, view, 1, segment);
    std::int64_t previous = -1;
    bool ascends = true;
    for (std::int64_t position = begin; position < end; ++position) {
      const std::int64_t index = indices[position];
      if (index < origin || index - origin >= extents[dimension]) {
        refuse_index(operation, first_of(extents, 2), dimension, index, position);
      }
      ascends = ascends && index > previous;
      previous = index;
    }
    if (!ascends && !view.layout.has_repeats) {
      sorted.clear();
      for (std::int64_t position = begin; position < end; ++position) {
        sorted.push_back(indices[position]);
      }
      std::ranges::sort(sorted);
      view.layout.unordered = true;
      view.layout.has_repeats = std::ranges::adjacent_find(sorted) != sorted.end();
    }
  }
}

bool list_has_repeats(const TensorType& type, const Descriptor& view) {
  SortedEntries::Coordinates coordinates;
  for (int dimension = 0; dimension < type.rank; ++dimension) {
    coordinates[dimension] = {view.axis(dimension).indices, type.index};
  }
  const SortedEntries entries(type, view, coordinates, view.size, Source::heap);
  for (std::int64_t place = 1; place < entries.size(); ++place) {
    if (entries.first_difference(entries[place], entries[place - 1]) == type.level_count) {
      return true;
    }
  }
  return false;
}

// Whether two elements of a view share an address. The test is exact for vectors and matrices.
bool overlaps_itself(const TensorType& type, const Descriptor& view) {
  const Axis& first = view.axis(0);
  const Axis& last = view.axis(type.rank - 1);
  if ((first.stride == 0 && first.extent > 1) || (last.stride == 0 && last.extent > 1)) {
    return true;
  }
  if (type.rank == 1 || first.extent == 1 || last.extent == 1) {
    return false;
  }
  const std::int64_t common = std::gcd(first.stride, last.stride);
  return std::abs(last.stride) / common < first.extent &&
         std::abs(first.stride) / common < last.extent;
}

} // namespace

void check_entry_lists(const char* operation, std::span<const std::int64_t> extents,
                       std::span<const Array> coordinates, Array values, bool check_contents) {
  check_present(operation, "values", values.data, values.size);
  for (int dimension = 0; dimension < std::ssize(extents); ++dimension) {
    const Array list = coordinates[dimension];
    if (list.size != values.size) {
      throw StructureError(fmt::format("{}: there are {} {} indices, but {} values", operation,
                                       list.size, dimension_name(dimension, extents.size()),
                                       values.size));
    }
    check_present(operation, "indices", list.data, list.size);
    const IntegerReader indices(list.data, list.type);
    if (!check_contents || are_below(indices, list.size, extents[dimension])) {
      continue;
    }
    const auto extent = static_cast<std::uint64_t>(extents[dimension]);
    for (std::int64_t position = 0; position < list.size; ++position) {
      if (static_cast<std::uint64_t>(indices[position]) >= extent) {
        refuse_index(operation, extents, dimension, indices[position], position);
      }
    }
  }
}

void complete_dense_view(const TensorType& type, Descriptor& view) {
  const char* operation = type.rank == 1 ? "vector_view" : "matrix_view";
  const std::int64_t bytes = size_of(type.element);
  view.size = 1;
  view.begin = reinterpret_cast<std::uintptr_t>(view.values);
  view.end = view.begin + static_cast<std::uintptr_t>(bytes);
  for (int dimension = 0; dimension < type.rank; ++dimension) {
    const Axis& axis = view.axis(dimension);
    if (axis.extent < 0) {
      check_extents(operation, type, first_of(extents_of(type, view), type.rank));
    }
    view.size = checked_product(view.size, axis.extent);
    const std::int64_t reach =
        checked_product(checked_product(axis.extent - 1, axis.stride), bytes);
    (reach < 0 ? view.begin : view.end) += static_cast<std::uintptr_t>(reach);
    if (axis.stride == 1) {
      view.layout.unit_dimension = static_cast<std::int8_t>(dimension);
    }
  }
  check_present(operation, "elements", view.values, view.size);
  if (view.size == 0) {
    view.begin = view.end = 0;
  } else {
    view.layout.has_repeats = overlaps_itself(type, view);
  }
}

void narrow_view(const TensorType& type, int dimension, std::int64_t first, std::int64_t count,
                 Descriptor& view) {
  Axis& axis = view.axis(dimension);
  if (first > axis.extent - count) {
    refuse_range_outside(first, count, dimension, first_of(extents_of(type, view), type.rank));
  }
  if (view.size > 0 && count > 0) {
    view.values = ValueArray(view.values, type.element)[first * axis.stride];
  }
  axis.extent = count;
  view.layout.has_repeats = false;
  complete_dense_view(type, view);
}

void make_compressed_view(const TensorType& type, std::int64_t rows, std::int64_t cols,
                          Array offsets, Array indices, Array values, bool check_contents,
                          Descriptor& view) {
  const int outer = type.level(0).dimension;
  const char* operation = outer == 0 ? "csr_view" : "csc_view";
  check_extents(operation, type, std::array{rows, cols});
  const std::int64_t segments = outer == 0 ? rows : cols;
  if (offsets.size != Array::unknown_size && offsets.size - 1 != segments) {
    throw StructureError(fmt::format("{}: there are {} offsets, but {} {}s need {}", operation,
                                     offsets.size, segments, dimension_name(outer, 2),
                                     static_cast<std::uint64_t>(segments) + 1));
  }
  check_present(operation, "offsets", offsets.data, std::max<std::int64_t>(offsets.size, 1));
  view.axis(0).extent = rows;
  view.axis(1).extent = cols;
  view.axis(1).offsets = offsets.data;
  view.axis(1).indices = indices.data;

  const IntegerReader starts(offsets.data, type.offset);
  if (starts[0] != 0) {
    throw StructureError(fmt::format("{}: the offset at position 0 is {}; offsets count from 0",
                                     operation, starts[0]));
  }
  if (check_contents) {
    check_offsets(operation, type, view);
  }
  check_length(operation, "indices", indices, starts[segments]);
  check_length(operation, "values", values, starts[segments]);
  if (check_contents) {
    check_indices(operation, type, view);
  }
  set_values(type, values, starts[segments], view);
}

void check_compressed_view(const char* operation, const TensorType& type, Descriptor& view) {
  check_extents(operation, type, first_of(extents_of(type, view), 2));
  check_offsets(operation, type, view);
  check_indices(operation, type, view);
}

void make_list_view(const TensorType& type, std::span<const std::int64_t> extents,
                    std::span<const Array> coordinates, Array values, bool check_contents,
                    Descriptor& view) {
  constexpr const char* operation = "coo_view";
  check_extents(operation, type, extents);
  check_entry_lists(operation, extents, coordinates, values, check_contents);
  check_entry_count(operation, type, values.size);
  for (int dimension = 0; dimension < type.rank; ++dimension) {
    view.axis(dimension).extent = extents[dimension];
    view.axis(dimension).indices = coordinates[dimension].data;
  }
  set_values(type, values, values.size, view);
  view.layout.unordered = check_contents && !is_ordered(type, view);
  view.layout.has_repeats = view.layout.unordered && list_has_repeats(type, view);
}

void check_coordinates(const Descriptor& tensor, std::span<const std::int64_t> coordinates) {
  const int rank = static_cast<int>(coordinates.size());
  Point extents{};
  bool inside = true;
  for (int dimension = 0; dimension < rank; ++dimension) {
    extents[dimension] = tensor.axis(dimension).extent;
    inside = inside && coordinates[dimension] >= 0 && coordinates[dimension] < extents[dimension];
  }
  if (!inside) {
    throw ShapeError(fmt::format("at: the position {} lies outside the shape {}",
                                 describe_position(coordinates),
                                 describe_extents(first_of(extents, rank))));
  }
}

} // namespace spardial::detail
