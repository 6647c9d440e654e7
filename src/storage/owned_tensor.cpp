#include "storage/owned_tensor.hpp"

#include <spardial/detail/foreign.hpp>
#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

namespace spardial::detail {
namespace {

void free_arrays(const TensorType& type, Descriptor& tensor, Source sink) noexcept {
  deallocate(tensor.values, sink);
  for (int level = 0; level < type.level_count; ++level) {
    const Axis& axis = tensor.axis(level);
    deallocate(axis.offsets == &no_offsets ? nullptr : axis.offsets, sink);
    deallocate(axis.counts, sink);
    deallocate(axis.indices, sink);
  }
}

void copy_integers(CopyBytes copy, const void* to, ElementType to_type, const void* from,
                   ElementType from_type, std::int64_t count) {
  if (size_of(to_type) == size_of(from_type)) {
    copy(to, from, count * size_of(to_type));
    return;
  }
  const IntegerWriter writer(to, to_type);
  const IntegerReader reader(from, from_type);
  for (std::int64_t position = 0; position < count; ++position) {
    writer.set(position, reader[position]);
  }
}

} // namespace

const std::array<std::int64_t, 2> no_offsets{};

void copy_bytes(const void* to, const void* from, std::int64_t bytes) {
  if (bytes > 0) {
    std::memcpy(const_cast<void*>(to), from, static_cast<std::size_t>(bytes));
  }
}

void check_extents(const char* operation, const TensorType& type,
                   std::span<const std::int64_t> extents) {
  if (std::ranges::any_of(extents, [](std::int64_t extent) { return extent < 0; })) {
    throw ShapeError(fmt::format("{}: the shape {} has a negative extent", operation,
                                 describe_extents(extents)));
  }
  for (int position = 0; position < type.level_count; ++position) {
    const Level level = type.level(position);
    const std::int64_t extent = extents[static_cast<std::size_t>(level.dimension)];
    if (extent % level.block != 0) {
      throw ShapeError(fmt::format("{}: the shape is {}, but blocks of {} do not divide {}; pad it",
                                   operation, describe_extents(extents), level.block, extent));
    }
    if (level.kind != LevelKind::dense && extent > 0 &&
        level_coordinate(level, extent - 1) > largest_value(type.index)) {
      throw LimitError(fmt::format("{}: the shape is {}, but the indices hold at most {}; use "
                                   "std::int64_t as the Index type",
                                   operation, describe_extents(extents),
                                   largest_value(type.index)));
    }
  }
}

void check_entry_count(const char* operation, const TensorType& type, std::int64_t entries) {
  if (entries > largest_value(type.offset)) {
    throw LimitError(fmt::format("{}: the result has {} entries, but its offsets hold at most {}; "
                                 "use std::int64_t as its Offset type",
                                 operation, entries, largest_value(type.offset)));
  }
}

void lay_out_dense(const TensorType& type, Descriptor& tensor) {
  std::int64_t size = 1;
  for (int level = type.rank - 1; level >= 0; --level) {
    Axis& axis = tensor.axis(type.level(level).dimension);
    axis.stride = size;
    size = checked_product(size, axis.extent);
  }
  tensor.size = size;
  tensor.layout.unit_dimension =
      static_cast<std::int8_t>(type.rank == 0 ? -1 : type.level(type.rank - 1).dimension);
}

OwnedTensor::OwnedTensor(const char* operation, const TensorType& type, const Point& extents,
                         Source source)
    : operation_(operation), type_(type), source_(source) {
  check_extents(operation, type, first_of(extents, type.rank));
  for (int dimension = 0; dimension < type.rank; ++dimension) {
    descriptor().axis(dimension).extent = extents[dimension];
  }
}

OwnedTensor::OwnedTensor(OwnedTensor&& other) noexcept
    : operation_(other.operation_), type_(other.type_), source_(other.source_),
      descriptor_(std::exchange(other.descriptor_, {})) {}

OwnedTensor::~OwnedTensor() { free_arrays(type_, descriptor(), source_); }

void OwnedTensor::allocate_dense() {
  lay_out_dense(type_, descriptor());
  allocate_values(descriptor().size);
}

IntegerWriter OwnedTensor::allocate_offsets(int level, std::int64_t segments) {
  // The sum is unsigned, so that the largest extent wraps to a count that allocate() refuses.
  const auto count = static_cast<std::int64_t>(static_cast<std::uint64_t>(segments) + 1);
  const void*& offsets = descriptor().axis(level).offsets;
  try {
    offsets = allocate_backed(count, size_of(type_.offset), source_);
  } catch (const MemoryError&) {
    throw MemoryError(fmt::format(
        "{}: a sparse tensor of shape {} needs {} for {} offsets, which is not available; use a "
        "format with no dense level of that extent, such as COO or DCSR",
        operation_, describe_shape(), describe_bytes(count * size_of(type_.offset)), count));
  }
  return {offsets, type_.offset};
}

IntegerWriter OwnedTensor::allocate_counts(int level, std::int64_t segments) {
  const void*& counts = descriptor().axis(level).counts;
  counts = allocate(segments, size_of(type_.offset), source_);
  return {counts, type_.offset};
}

IntegerWriter OwnedTensor::allocate_indices(int level, std::int64_t count) {
  if (type_.level(level).kind != LevelKind::two_of_four) {
    check_entry_count(operation_, type_, count);
  }
  const void*& indices = descriptor().axis(level).indices;
  indices = allocate(count, size_of(type_.index), source_);
  return {indices, type_.index};
}

void OwnedTensor::set_values(void* values, std::int64_t count) noexcept {
  Descriptor& tensor = descriptor();
  tensor.values = values;
  tensor.size = count;
  tensor.begin = reinterpret_cast<std::uintptr_t>(tensor.values);
  tensor.end = tensor.begin + static_cast<std::uintptr_t>(count * size_of(type_.element));
}

ValueArray OwnedTensor::allocate_values(std::int64_t count) {
  const std::int64_t item_bytes = size_of(type_.element);
  if (type_.is_sparse()) {
    set_values(allocate(count, item_bytes, source_), count);
    return {descriptor().values, type_.element};
  }
  try {
    set_values(allocate_backed(count, item_bytes, source_), count);
  } catch (const MemoryError&) {
    const bool is_computed = std::string_view(operation_) == "assignment";
    throw MemoryError(fmt::format(
        "{}: a dense tensor of shape {} needs {} for {} elements of {}, which is not available; {}",
        operation_, describe_shape(), describe_bytes(count * item_bytes), count,
        name_of(type_.element),
        is_computed ? "use a sparse destination and keep each term sparse: a sum with a dense "
                      "tensor is dense unless it is inside mask()"
                    : "use a sparse format"));
  }
  return {descriptor().values, type_.element};
}

std::string OwnedTensor::describe_shape() const {
  return describe_extents(first_of(extents_of(type_, descriptor()), type_.rank));
}

bool OwnedTensor::take_room(Descriptor& tensor, std::int64_t count) noexcept {
  if (!is_snug(tensor.axis(1).indices, count * size_of(type_.index)) ||
      !is_snug(tensor.values, count * size_of(type_.element))) {
    return false;
  }
  descriptor().axis(1).indices = std::exchange(tensor.axis(1).indices, nullptr);
  set_values(std::exchange(tensor.values, nullptr), count);
  return true;
}

void OwnedTensor::keep_first_entries(std::int64_t count) {
  const auto shortened = [&](const void* array, ElementType type) {
    if (is_snug(array, count * size_of(type))) {
      return const_cast<void*>(array);
    }
    void* const shorter = allocate(count, size_of(type), source_);
    copy_bytes(shorter, array, count * size_of(type));
    deallocate(array, source_);
    return shorter;
  };
  descriptor().axis(1).indices = shortened(descriptor().axis(1).indices, type_.index);
  set_values(shortened(descriptor().values, type_.element), count);
}

void OwnedTensor::zero_values() {
  std::memset(descriptor().values, 0, descriptor().end - descriptor().begin);
}

void OwnedTensor::copy_pattern(const TensorType& source_type, const Descriptor& source,
                               CopyBytes copy) {
  if (type_.is_segmented() && (source.layout.windowed ||
                               IntegerReader(source.axis(1).offsets, source_type.offset)[0] > 0)) {
    const std::int64_t segments = level_extent(source_type.level(0), source);
    const IntegerWriter indices = allocate_indices(1, source.size);
    const IntegerWriter offsets = allocate_offsets(1, segments);
    const IntegerReader stored(source.axis(1).indices, source_type.index);
    std::int64_t next = 0;
    for (std::int64_t segment = 0; segment < segments; ++segment) {
      offsets.set(segment, next);
      const auto [begin, end] = children_of(source_type, source, 1, segment);
      for (std::int64_t position = begin; position < end; ++position) {
        indices.set(next++, stored[position] - source.axis(1).origin);
      }
    }
    offsets.set(segments, next);
    return;
  }
  for (int level = 0; level < type_.level_count; ++level) {
    const Axis& axis = descriptor().axis(level);
    if (type_.level(level).kind != LevelKind::dense) {
      const std::int64_t count = level_size(source_type, source, level);
      allocate_indices(level, count);
      copy_integers(copy, axis.indices, type_.index, source.axis(level).indices, source_type.index,
                    count);
    }
    if (type_.has_offsets(level)) {
      const std::int64_t segments = level_size(source_type, source, level - 1);
      allocate_offsets(level, segments);
      copy_integers(copy, axis.offsets, type_.offset, source.axis(level).offsets,
                    source_type.offset, segments + 1);
    }
  }
}

void OwnedTensor::swap_with(Descriptor& tensor) noexcept {
  std::swap(descriptor(), tensor);
  for (int level = 0; level < type_.level_count; ++level) {
    std::swap(descriptor().axis(level), tensor.axis(level));
  }
}

void make_copy(const TensorType& type, const Descriptor& source, Descriptor& tensor) {
  const std::int64_t bytes = source.size * size_of(type.element);
  if (!type.is_sparse() && extents_of(type, source) == extents_of(type, tensor)) {
    copy_bytes(tensor.values, source.values, bytes);
    return;
  }
  OwnedTensor copy("copy", type, extents_of(type, source), Source::heap);
  if (type.is_sparse()) {
    copy.copy_pattern(type, source, copy_bytes);
    copy.allocate_values(source.size);
  } else {
    copy.allocate_dense();
  }
  copy_bytes(copy.descriptor().values, source.values, bytes);
  copy.swap_with(tensor);
}

void release(const TensorType& type, Descriptor& tensor) noexcept {
  free_arrays(type, tensor, Source::heap);
}

void make_unfilled(const TensorType& type, std::span<const std::int64_t> extents,
                   Descriptor& tensor) {
  Point shape{};
  std::ranges::copy(extents, shape.begin());
  OwnedTensor unfilled("tensor", type, shape, Source::pool);
  unfilled.allocate_dense();
  unfilled.swap_with(tensor);
}

void recycle(const TensorType& type, Descriptor& tensor) noexcept {
  free_arrays(type, tensor, Source::pool);
}

} // namespace spardial::detail
