// Entries are first brought into their segments, by a copy if they are there already and otherwise
// by a scatter. The segments are then sorted if need be, and the outer level takes its final form.
#include "storage/convert_matrix.hpp"

#include "storage/assemble_elements.hpp"
#include "storage/index_scans.hpp"
#include "storage/outer_level.hpp"
#include "storage/scatter.hpp"
#include "storage/shares.hpp"
#include "storage/sort_segments.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace spardial::detail {
namespace {

OwnedTensor copy_matrix(const WantedMatrix& destination, const MatrixArrays& matrix,
                        OwnedTensor* owner = nullptr) {
  OwnedTensor copy = destination.blank(matrix.extents);
  copy_outer_level(matrix, copy);
  if (owner != nullptr && owner->descriptor().axis(1).indices != nullptr &&
      owner->type().index == destination.type.index) {
    copy.take_inner_indices(*owner);
  } else {
    copy_integers(copy.allocate_indices(1, matrix.count), matrix.inner, matrix.count);
  }
  if (owner != nullptr) {
    copy.take_values(*owner);
  } else {
    copy_bytes_on_threads(copy.allocate_values(matrix.count)[0], matrix.values[0],
                          matrix.count * size_of(destination.type.element));
  }
  return copy;
}

OwnedTensor copy_without_gaps(const WantedMatrix& destination, const TensorType& type,
                              const Descriptor& matrix) {
  OwnedTensor copy = destination.blank(extents_of(type, matrix));
  copy.copy_pattern(type, matrix, copy_bytes);
  copy.allocate_values(matrix.size);
  const MatrixArrays to = arrays_of(copy);
  const ValueArray from(matrix.values, type.element);
  for_each_share_of_segments(to.offsets, to.segments, 0.5, [&](PositionRange own) {
    for (std::int64_t segment = own.begin; segment < own.end; ++segment) {
      const PositionRange range = children_of(type, matrix, 1, segment);
      copy_bytes(to.values[to.offsets[segment]], from[range.begin],
                 range.size() * size_of(type.element));
    }
  });
  return copy;
}

OwnedTensor sort_and_finish(const WantedMatrix& destination, OwnedTensor segmented) {
  sort_segments(segmented);
  return change_outer_form(destination, std::move(segmented));
}

// Turns groups, whose indices hold the rest of both coordinates, into COO.
OwnedTensor split_groups(const WantedMatrix& destination, const Point& extents, Grouping grouping,
                         OwnedTensor groups) {
  const MatrixArrays grouped = arrays_of(groups);
  OwnedTensor list = destination.blank(extents);
  const IntegerWriter outer = list.allocate_indices(0, grouped.count);
  const IntegerWriter inner = list.allocate_indices(1, grouped.count);
  expand_outer_level(grouped, outer);
  const auto* const keys = static_cast<const std::int64_t*>(grouped.inner.data());
  for_each_share(grouped.count, 1, [=](PositionRange own) {
    const std::int64_t inner_mask = (std::int64_t{1} << grouping.inner_bits) - 1;
    for (std::int64_t at = own.begin; at < own.end; ++at) {
      outer.set(at, (outer[at] << grouping.shift) | (keys[at] >> grouping.inner_bits));
      inner.set(at, keys[at] & inner_mask);
    }
  });
  list.take_values(groups);
  return list;
}

// Neighbouring outer coordinates share a segment, so that memory follows the entries.
std::optional<OwnedTensor> sort_hypersparse_list(const WantedMatrix& destination,
                                                 const MatrixArrays& list) {
  constexpr std::uint64_t max_entries_per_group = 16;
  const int outer_bits = bits_of_largest(list.outer, list.count);
  const int group_bits = std::min(
      {static_cast<int>(std::bit_width(list.count / max_entries_per_group)), outer_bits, 31});
  const Grouping grouping{outer_bits - group_bits, bits_of_largest(list.inner, list.count)};
  const int key_bits = grouping.shift + grouping.inner_bits;
  if (key_bits > 62) {
    return std::nullopt;
  }
  WantedMatrix of_groups = destination.interim(OuterForm::dense, list.count);
  of_groups.type.index = ElementType::i64;
  MatrixArrays grouped = list;
  grouped.extents[list.outer_dimension] = std::int64_t{1} << group_bits;
  grouped.extents[1 - list.outer_dimension] = std::int64_t{1} << key_bits;
  OwnedTensor groups = of_groups.blank(grouped.extents);
  scatter_entries(grouped, grouping, spare_bytes(list.count, destination.source), groups);
  sort_segments(groups);
  const WantedMatrix of_list = destination.interim(OuterForm::repeated, groups.descriptor().size);
  OwnedTensor sorted = split_groups(of_list, list.extents, grouping, std::move(groups));
  return change_outer_form(destination, std::move(sorted));
}

// Sorts a list that has the destination's orientation. If it is sorted by its inner coordinates and
// has no repeats, the stable scatter alone orders it.
std::optional<OwnedTensor> sort_list(const WantedMatrix& destination, const MatrixArrays& list,
                                     bool is_ordered_by_inner) {
  const bool is_dense = outer_form_of(destination.type) == OuterForm::dense;
  if (!is_dense && dwarfs(list.outer_extent(), list.count)) {
    return sort_hypersparse_list(destination, list);
  }
  if (list.outer_extent() > max_scattered_segments) {
    return std::nullopt;
  }
  OwnedTensor segmented = destination.interim(OuterForm::dense, list.count).blank(list.extents);
  scatter_entries(list, {}, spare_bytes(list.count, destination.source), segmented);
  return is_ordered_by_inner ? change_outer_form(destination, std::move(segmented))
                             : sort_and_finish(destination, std::move(segmented));
}

bool has_sorted_outer_level(const MatrixArrays& matrix) {
  if (matrix.form == OuterForm::repeated) {
    return never_falls(matrix.outer, matrix.count);
  }
  return matrix.form == OuterForm::dense || always_rises(matrix.outer, matrix.segments);
}

} // namespace

bool is_ordered(const MatrixArrays& matrix) {
  if (matrix.form == OuterForm::repeated) {
    return are_pairs_ordered(matrix.outer, matrix.inner, matrix.count);
  }
  return has_sorted_outer_level(matrix) &&
         are_segments_ordered(matrix.offsets, matrix.segments, matrix.inner);
}

OwnedTensor convert_in_order(WantedMatrix destination, const MatrixArrays& matrix,
                             OwnedTensor* owner) {
  if (destination.type.level(0).dimension == matrix.outer_dimension) {
    return copy_matrix(destination, matrix, owner);
  }
  // The lists of COO have one type and one length, so they may change places.
  destination.type =
      plain_matrix_type(destination.type, OuterForm::repeated, matrix.outer_dimension);
  OwnedTensor list = copy_matrix(destination, matrix, owner);
  std::swap(list.descriptor().axis(0).indices, list.descriptor().axis(1).indices);
  return list;
}

OwnedTensor change_outer_form(const WantedMatrix& destination, OwnedTensor matrix) {
  if (matrix.type() == destination.type) {
    return matrix;
  }
  return copy_matrix(destination, arrays_of(matrix), &matrix);
}

std::optional<OwnedTensor> convert_matrix(const WantedMatrix& destination,
                                          const MatrixArrays& matrix) {
  const bool is_transposed = matrix.outer_dimension != destination.type.level(0).dimension;
  // Layouts are not trusted: the check costs little beside the copy, and ends early if it fails.
  const bool has_order = is_ordered(matrix);
  if (!is_transposed && has_order) {
    return copy_matrix(destination, matrix);
  }
  if (!is_transposed && has_sorted_outer_level(matrix)) {
    const bool is_dense = outer_form_of(destination.type) == OuterForm::dense ||
                          !dwarfs(matrix.outer_extent(), matrix.count);
    const WantedMatrix segmented =
        destination.interim(is_dense ? OuterForm::dense : OuterForm::listed, matrix.count);
    return sort_and_finish(destination, copy_matrix(segmented, matrix));
  }

  MatrixArrays list = matrix;
  WorkArray<std::byte> expanded;
  if (matrix.form != OuterForm::repeated) {
    const bool is_narrow = matrix.outer_extent() <= largest_value(ElementType::u32);
    const ElementType type = is_narrow ? ElementType::u32 : ElementType::i64;
    expanded = WorkArray<std::byte>(matrix.count * size_of(type), destination.source);
    expand_outer_level(matrix, {expanded.data(), type});
    list.form = OuterForm::repeated;
    list.outer = {expanded.data(), type};
  }
  if (is_transposed) {
    list.swap_levels();
    // A view of COO has its lists in the order of the dimensions, whichever it is sorted by.
    if (!has_order && never_falls(list.outer, list.count)) {
      return convert_matrix(destination, list);
    }
  }
  const bool may_list_elements = matrix.form == OuterForm::repeated && !has_order;
  if (auto summed = may_list_elements ? assemble_elements(destination, list) : std::nullopt) {
    if (summed->type().level(0).dimension == list.outer_dimension) {
      return change_outer_form(destination, std::move(*summed));
    }
    return convert_matrix(destination, arrays_of(*summed));
  }
  return sort_list(destination, list, is_transposed && has_order);
}

std::optional<OwnedTensor> convert_matrix(const WantedMatrix& destination, const TensorType& type,
                                          const Descriptor& matrix) {
  if (!has_gaps(type, matrix)) {
    return convert_matrix(destination, arrays_of(type, matrix));
  }
  if (type.level(0).dimension == destination.type.level(0).dimension) {
    const WantedMatrix segmented = destination.interim(OuterForm::dense, matrix.size);
    return sort_and_finish(destination, copy_without_gaps(segmented, type, matrix));
  }
  const OwnedTensor copy =
      copy_without_gaps({destination.operation, type, destination.source}, type, matrix);
  return convert_matrix(destination, arrays_of(copy));
}

} // namespace spardial::detail
