#include "storage/pack.hpp"

#include "storage/convert_blocks.hpp"
#include "storage/convert_matrix.hpp"
#include "storage/entries.hpp"
#include "storage/repeat_sum.hpp"
#include "storage/validate.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <complex>
#include <cstring>
#include <optional>
#include <utility>

namespace spardial::detail {
namespace {

// Calls `visit(entry, level)` in storage order, with the outermost level at which the entry opens a
// new position. For a duplicate, that is the number of levels.
template <class Visit>
void for_each_opening(const TensorType& type, const SortedEntries& entries, Visit&& visit) {
  int list_level = 0;
  while (list_level < type.level_count && type.level(list_level).kind != LevelKind::repeated) {
    ++list_level;
  }
  for (std::int64_t place = 0; place < entries.size(); ++place) {
    const int level = place == 0 ? 0 : entries.first_difference(entries[place], entries[place - 1]);
    visit(entries[place], level == type.level_count ? level : std::min(level, list_level));
  }
}

void pack_levels(const SortedEntries& entries, const ValueArray& source, OwnedTensor& tensor) {
  const TensorType& type = tensor.type();
  const int levels = type.level_count;
  std::array<std::int64_t, max_rank + 1> openings{};
  for_each_opening(type, entries, [&](std::int64_t /*entry*/, int level) { ++openings[level]; });

  std::array<IntegerWriter, max_rank> offsets;
  std::array<IntegerWriter, max_rank> indices;
  Point extents{};
  Point segments{};
  std::int64_t size = 1;
  std::int64_t opened = 0;
  for (int level = 0; level < levels; ++level) {
    opened += openings[level];
    extents[level] = level_extent(type.level(level), tensor.descriptor());
    segments[level] = size;
    if (type.level(level).kind == LevelKind::dense) {
      size = checked_product(size, extents[level]);
      continue;
    }
    indices[level] = tensor.allocate_indices(level, opened);
    if (type.has_offsets(level)) {
      offsets[level] = tensor.allocate_offsets(level, size);
    }
    size = opened;
  }
  const ValueArray values = tensor.allocate_values(size);
  if (size > opened) {
    tensor.zero_values();
  }

  RepeatSum repeats(tensor.operation(), values, type.element);
  Point position{};
  Point used{};
  Point started{};
  const auto start_segments = [&](int level, std::int64_t last) {
    for (; type.has_offsets(level) && started[level] <= last; ++started[level]) {
      offsets[level].set(started[level], used[level]);
    }
  };
  for_each_opening(type, entries, [&](std::int64_t entry, int first_level) {
    if (first_level == levels) {
      repeats.add(position[levels - 1], source[entry]);
      return;
    }
    for (int level = first_level; level < levels; ++level) {
      const std::int64_t parent = level == 0 ? 0 : position[level - 1];
      if (type.level(level).kind == LevelKind::dense) {
        position[level] = (parent * extents[level]) + entries.coordinate(entry, level);
      } else {
        start_segments(level, parent);
        position[level] = used[level]++;
        indices[level].set(position[level], entries.coordinate(entry, level));
      }
    }
    values.set(position[levels - 1], source[entry]);
  });
  repeats.finish();
  for (int level = 0; level < levels; ++level) {
    start_segments(level, segments[level]);
  }
}

[[noreturn]] void refuse_crowded_group(const OwnedTensor& groups, std::int64_t position) {
  Point place{};
  for_each_stored(groups.type(), groups.descriptor(), [&](const Point& point, std::int64_t at) {
    place = at == position ? point : place;
  });
  throw StructureError(fmt::format("{}: the entry at {} is the third that is not 0 among four "
                                   "neighbours, but a 2:4 format stores two",
                                   groups.operation(),
                                   describe_position(first_of(place, groups.type().rank))));
}

// Keeps the nonzeros of each group of four, and pads them to two entries at the lowest places.
void keep_two_of_four(const OwnedTensor& groups, OwnedTensor& tensor) {
  const TensorType& type = groups.type();
  const int last = type.level_count - 1;
  const std::int64_t group_count = level_size(type, groups.descriptor(), last - 1);
  const IntegerReader places(groups.descriptor().axis(last).indices, type.index);
  const ValueArray source(groups.descriptor().values, type.element);
  const IntegerWriter indices = tensor.allocate_indices(last, 2 * group_count);
  const ValueArray values = tensor.allocate_values(2 * group_count);
  tensor.zero_values();
  for (std::int64_t group = 0; group < group_count; ++group) {
    const auto [begin, end] = children_of(type, groups.descriptor(), last, group);
    std::array<std::int64_t, 4> kept{-1, -1, -1, -1};
    int missing = 2;
    for (std::int64_t position = begin; position < end; ++position) {
      if (end - begin <= 2 || !source.is_zero(position)) {
        if (missing-- == 0) {
          refuse_crowded_group(groups, position);
        }
        kept[places[position]] = position;
      }
    }
    std::int64_t next = 2 * group;
    for (int place = 0; place < 4; ++place) {
      if (kept[place] >= 0) {
        values.set(next, source[kept[place]]);
      }
      if (kept[place] >= 0 || missing-- > 0) {
        indices.set(next++, place);
      }
    }
  }
}

OwnedTensor pack(const char* operation, const TensorType& type, const Point& extents,
                 const SortedEntries::Coordinates& coordinates, std::int64_t count,
                 const void* values, Source source) {
  OwnedTensor tensor(operation, type, extents, source);
  if (type.level(type.level_count - 1).kind == LevelKind::two_of_four) {
    TensorType loose = type;
    loose.levels[type.level_count - 1].kind = LevelKind::compressed;
    loose.offset = ElementType::i64;
    keep_two_of_four(pack(operation, loose, extents, coordinates, count, values, source), tensor);
    return tensor;
  }
  pack_levels(SortedEntries(type, tensor.descriptor(), coordinates, count, source),
              ValueArray(values, type.element), tensor);
  if (!type.is_sparse()) {
    lay_out_dense(type, tensor.descriptor());
  }
  return tensor;
}

OwnedTensor pack_lists(const char* operation, const TensorType& type, const Point& extents,
                       const SortedEntries::Coordinates& coordinates, std::int64_t count,
                       const void* values) {
  check_extents(operation, type, first_of(extents, type.rank));
  if (is_plain_matrix(type)) {
    const int outer = type.level(0).dimension;
    const MatrixArrays list{.form = OuterForm::repeated,
                            .outer_dimension = outer,
                            .extents = extents,
                            .count = count,
                            .outer = coordinates[outer],
                            .inner = coordinates[1 - outer],
                            .values = {values, type.element}};
    if (auto matrix = convert_matrix({operation, type, Source::heap}, list)) {
      return std::move(*matrix);
    }
  }
  return pack(operation, type, extents, coordinates, count, values, Source::heap);
}

// Returns nothing for what only the general path can convert.
std::optional<OwnedTensor> convert_by_counting(const WantedMatrix& destination,
                                               const TensorType& type, const Descriptor& source) {
  const bool wants_blocks = is_block_matrix(destination.type);
  if (!wants_blocks && !is_plain_matrix(destination.type)) {
    return std::nullopt;
  }
  if (is_block_matrix(type)) {
    return convert_from_blocks(destination, type, source);
  }
  if (!is_plain_matrix(type)) {
    return std::nullopt;
  }
  return wants_blocks ? convert_to_blocks(destination, type, source)
                      : convert_matrix(destination, type, source);
}

bool are_equal(IntegerReader a, IntegerReader b, std::int64_t count) {
  std::int64_t differences = 0;
  for (std::int64_t position = 0; position < count; ++position) {
    differences |= a[position] ^ b[position];
  }
  return differences == 0;
}

// Whether two tensors of one shape store the same entries at the same positions, from 0.
bool has_same_arrays(const TensorType& a_type, const Descriptor& a, const TensorType& b_type,
                     const Descriptor& b) {
  bool same = a_type.levels == b_type.levels && a.size == b.size && !a.layout.windowed &&
              !b.layout.windowed;
  for (int level = 0; same && level < a_type.level_count; ++level) {
    const Axis& first = a.axis(level);
    const Axis& second = b.axis(level);
    if (a_type.has_offsets(level)) {
      const IntegerReader offsets(first.offsets, a_type.offset);
      same = offsets[0] == 0 && are_equal(offsets, {second.offsets, b_type.offset},
                                          level_size(a_type, a, level - 1) + 1);
    }
    same = same && (a_type.level(level).kind == LevelKind::dense ||
                    are_equal({first.indices, a_type.index}, {second.indices, b_type.index},
                              level_size(a_type, a, level)));
  }
  return same;
}

Point as_point(std::span<const std::int64_t> extents) {
  Point point{};
  std::ranges::copy(extents, point.begin());
  return point;
}

} // namespace

void make_zeros(const TensorType& type, std::span<const std::int64_t> extents, Descriptor& tensor) {
  if (type.is_sparse()) {
    pack_lists("tensor", type, as_point(extents), {}, 0, nullptr).swap_with(tensor);
    return;
  }
  OwnedTensor zeros("tensor", type, as_point(extents), Source::heap);
  zeros.allocate_dense();
  zeros.zero_values();
  zeros.swap_with(tensor);
}

void make_from_entries(const TensorType& type, std::span<const std::int64_t> extents,
                       std::span<const Array> coordinates, Array values, Descriptor& tensor) {
  constexpr const char* operation = "from_coo";
  check_extents(operation, type, extents);
  check_entry_lists(operation, extents, coordinates, values, true);
  SortedEntries::Coordinates readers;
  std::ranges::transform(coordinates, readers.begin(),
                         [](const Array& list) { return IntegerReader(list.data, list.type); });
  pack_lists(operation, type, as_point(extents), readers, values.size, values.data)
      .swap_with(tensor);
}

OwnedTensor repack(const char* operation, const TensorType& source_type, const Descriptor& source,
                   const TensorType& type) {
  const Point extents = extents_of(type, source);
  check_extents(operation, type, first_of(extents, type.rank));
  if (auto matrix = convert_by_counting({operation, type, Source::pool}, source_type, source)) {
    return std::move(*matrix);
  }
  const std::int64_t count = source.size;
  SortedEntries::Coordinates readers;
  if (source_type.is_list()) {
    for (int level = 0; level < type.rank; ++level) {
      readers[source_type.level(level).dimension] = {source.axis(level).indices, source_type.index};
    }
    return pack(operation, type, extents, readers, count, source.values, Source::pool);
  }
  const WorkArray<std::int64_t> lists(checked_product(count, type.rank));
  const WorkArray<std::byte> packed(count * size_of(type.element));
  const ValueArray from(source.values, type.element);
  const ValueArray to(packed.data(), type.element);
  std::int64_t entry = 0;
  for_each_stored(source_type, source, [&](const Point& point, std::int64_t position) {
    for (int dimension = 0; dimension < type.rank; ++dimension) {
      lists[(dimension * count) + entry] = point[dimension];
    }
    to.set(entry++, from[position]);
  });
  for (int dimension = 0; dimension < type.rank; ++dimension) {
    readers[dimension] = {lists.data() + (dimension * count), ElementType::i64};
  }
  return pack(operation, type, extents, readers, count, packed.data(), Source::pool);
}

void refuse_missing_entry(std::span<const std::int64_t> position) {
  throw StructureError(fmt::format("assignment: the result has an entry at {}, but the view's "
                                   "pattern has none; assign to a tensor that owns its arrays",
                                   describe_position(position)));
}

void fit_into_pattern(const TensorType& source_type, const Descriptor& source,
                      const TensorType& type, Descriptor& view) {
  if (has_same_arrays(source_type, source, type, view)) {
    if (source.size > 0) {
      std::memmove(view.values, source.values,
                   static_cast<std::size_t>(source.size * size_of(type.element)));
    }
    return;
  }
  const WorkArray<std::int64_t> targets(source.size);
  std::int64_t entry = 0;
  for_each_stored(source_type, source, [&](const Point& point, std::int64_t /*position*/) {
    targets[entry] = find_stored(type, view, point);
    if (targets[entry++] < 0) {
      refuse_missing_entry(first_of(point, type.rank));
    }
  });
  const ValueArray from(source.values, type.element);
  const ValueArray to(view.values, type.element);
  if (source.size < view.size) {
    const std::complex<double> zero;
    for_each_stored(type, view, [&](const Point&, std::int64_t at) { to.set(at, &zero); });
  }
  entry = 0;
  for_each_stored(source_type, source, [&](const Point&, std::int64_t position) {
    to.set(targets[entry++], from[position]);
  });
}

} // namespace spardial::detail
