#include "storage/owned_tensor.hpp"

#include "storage/shares.hpp"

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

void copy_integers_by(CopyBytes copy, IntegerWriter to, IntegerReader from, std::int64_t count) {
  if (to.is_narrow() == from.is_narrow()) {
    copy(to.data(), from.data(), count * size_of(to.type()));
  } else {
    copy_integers(to, from, count);
  }
}

// A tensor that was never given arrays shares its offsets with all others.
bool has_same_sizes(const TensorType& type, const Descriptor& a, const Descriptor& b) {
  bool same = a.size == b.size && a.size > 0 && !has_gaps(type, a) &&
              extents_of(type, a) == extents_of(type, b);
  for (int level = 0; same && level < type.level_count; ++level) {
    same = level_size(type, a, level) == level_size(type, b, level);
  }
  return same;
}

void copy_arrays(const TensorType& type, const Descriptor& source, Descriptor& tensor) {
  for (int level = 0; level < type.level_count && source.values != tensor.values; ++level) {
    if (type.has_offsets(level)) {
      copy_bytes_on_threads(tensor.axis(level).offsets, source.axis(level).offsets,
                            (level_size(type, source, level - 1) + 1) * size_of(type.offset));
    }
    if (type.level(level).kind != LevelKind::dense) {
      copy_bytes_on_threads(tensor.axis(level).indices, source.axis(level).indices,
                            level_size(type, source, level) * size_of(type.index));
    }
    if (level + 1 == type.level_count) {
      copy_bytes_on_threads(tensor.values, source.values, source.size * size_of(type.element));
    }
  }
}

} // namespace

const std::array<std::int64_t, 2> no_offsets{};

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

void OwnedTensor::take_values(OwnedTensor& other) noexcept {
  set_values(std::exchange(other.descriptor().values, nullptr), other.descriptor().size);
}

void OwnedTensor::take_inner_indices(OwnedTensor& other) noexcept {
  descriptor().axis(1).indices = std::exchange(other.descriptor().axis(1).indices, nullptr);
}

void OwnedTensor::keep_entries(std::span<const PositionRange> kept) {
  std::int64_t count = 0;
  for (const PositionRange& range : kept) {
    count += range.size();
  }
  const auto closed = [&](const void* array, ElementType type) {
    const ValueArray from(array, type);
    const bool stays = is_snug(array, count * size_of(type));
    const ValueArray to(stays ? array : allocate(count, size_of(type), source_), type);
    for (std::int64_t next = 0; const PositionRange& range : kept) {
      const std::int64_t bytes = range.size() * size_of(type);
      if (!stays) {
        copy_bytes_on_threads(to[next], from[range.begin], bytes);
      } else if (next != range.begin) {
        std::memmove(to[next], from[range.begin], static_cast<std::size_t>(bytes));
      }
      next += range.size();
    }
    deallocate(stays ? nullptr : array, source_);
    return to[0];
  };
  descriptor().axis(1).indices = closed(descriptor().axis(1).indices, type_.index);
  set_values(closed(descriptor().values, type_.element), count);
}

void OwnedTensor::zero_values() {
  std::memset(descriptor().values, 0, descriptor().end - descriptor().begin);
}

void OwnedTensor::copy_pattern_with_gaps(const TensorType& source_type, const Descriptor& source) {
  const std::int64_t segments = level_extent(source_type.level(0), source);
  const IntegerWriter indices = allocate_indices(1, source.size);
  const IntegerWriter offsets = allocate_offsets(1, segments);
  offsets.set(0, 0);
  for (std::int64_t segment = 0, end = 0; segment < segments; ++segment) {
    end += children_of(source_type, source, 1, segment).size();
    offsets.set(segment + 1, end);
  }
  const IntegerReader stored(source.axis(1).indices, source_type.index);
  for_each_share_of_segments(offsets, segments, 0.5, [&](PositionRange own) {
    indices.visit([&]<class Index>(Index* to) {
      stored.visit([&](const auto* from) {
        const std::int64_t origin = source.axis(1).origin;
        for (std::int64_t segment = own.begin; segment < own.end; ++segment) {
          const auto [begin, end] = children_of(source_type, source, 1, segment);
          std::transform(
              from + begin, from + end, to + offsets[segment],
              [origin](std::int64_t index) { return static_cast<Index>(index - origin); });
        }
      });
    });
  });
}

void OwnedTensor::copy_pattern(const TensorType& source_type, const Descriptor& source,
                               CopyBytes copy) {
  if (has_gaps(source_type, source)) {
    copy_pattern_with_gaps(source_type, source);
    return;
  }
  for (int level = 0; level < type_.level_count; ++level) {
    const Axis& axis = source.axis(level);
    if (type_.level(level).kind != LevelKind::dense) {
      const std::int64_t count = level_size(source_type, source, level);
      copy_integers_by(copy, allocate_indices(level, count), {axis.indices, source_type.index},
                       count);
    }
    if (type_.has_offsets(level)) {
      const std::int64_t segments = level_size(source_type, source, level - 1);
      copy_integers_by(copy, allocate_offsets(level, segments), {axis.offsets, source_type.offset},
                       segments + 1);
    }
  }
}

void OwnedTensor::swap_with(Descriptor& tensor) noexcept {
  std::swap(descriptor(), tensor);
  for (int level = 0; level < type_.level_count; ++level) {
    std::swap(descriptor().axis(level), tensor.axis(level));
  }
}

void assign_sparse_vector(const TensorType& type, const Descriptor& source, Descriptor& vector) {
  const std::int64_t index_bytes = source.size * size_of(type.index);
  const std::int64_t value_bytes = source.size * size_of(type.element);
  if (source.axis(0).extent != vector.axis(0).extent ||
      !is_snug(vector.axis(0).indices, index_bytes) || !is_snug(vector.values, value_bytes)) {
    OwnedTensor fresh("assignment", type, {source.axis(0).extent}, Source::pool);
    fresh.allocate_indices(0, source.size);
    fresh.allocate_values(source.size);
    fresh.swap_with(vector);
  }
  copy_bytes(vector.axis(0).indices, source.axis(0).indices, index_bytes);
  copy_bytes(vector.values, source.values, value_bytes);
  vector.size = source.size;
  vector.end = vector.begin + static_cast<std::uintptr_t>(value_bytes);
}

void make_copy(const TensorType& type, const Descriptor& source, Descriptor& tensor) {
  const std::int64_t bytes = source.size * size_of(type.element);
  if (!type.is_sparse() && extents_of(type, source) == extents_of(type, tensor)) {
    copy_bytes(tensor.values, source.values, bytes);
    return;
  }
  if (type.is_sparse() && has_same_sizes(type, source, tensor)) {
    copy_arrays(type, source, tensor);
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

void resize_dense(const TensorType& type, std::span<const std::int64_t> extents,
                  Descriptor& tensor) {
  Point shape{};
  std::ranges::copy(extents, shape.begin());
  if (shape == extents_of(type, tensor)) {
    return;
  }
  OwnedTensor resized("resize", type, shape, Source::heap);
  resized.allocate_dense();
  resized.zero_values();
  // The elements that stay lie in runs along the last level.
  const int along = type.level(type.rank - 1).dimension;
  const std::int64_t run = std::min(shape[along], tensor.axis(along).extent);
  RankedDescriptor<max_rank> starts{.head = {.size = std::min<std::int64_t>(run, 1), .layout = {}},
                                    .axes = {}};
  for (int dimension = 0; dimension < type.rank; ++dimension) {
    Axis& axis = starts.axes[dimension] = tensor.axis(dimension);
    axis.extent = dimension == along ? 1 : std::min(axis.extent, shape[dimension]);
    starts.head.size *= axis.extent;
  }
  for_each_element(type.rank, starts.head, [&](const Point& point, std::int64_t from) {
    std::int64_t to = 0;
    for (int dimension = 0; dimension < type.rank; ++dimension) {
      to += point[dimension] * resized.descriptor().axis(dimension).stride;
    }
    copy_bytes(ValueArray(resized.descriptor().values, type.element)[to],
               ValueArray(tensor.values, type.element)[from], run * size_of(type.element));
  });
  resized.swap_with(tensor);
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
