// What CSR, DCSR and COO have in common, in either orientation: an inner index and a value for each
// entry. They differ only in how they store the outer coordinates.
#pragma once

#include "storage/owned_tensor.hpp"
#include "storage/shares.hpp"

#include <algorithm>
#include <utility>

namespace spardial::detail {

enum class OuterForm : std::uint8_t {
  dense,    ///< As in CSR: offsets for all coordinates.
  listed,   ///< As in DCSR: some coordinates, and offsets for those.
  repeated, ///< As in COO: a coordinate for each entry.
};

constexpr OuterForm outer_form_of(const TensorType& type) {
  if (type.level(0).kind == LevelKind::dense) {
    return OuterForm::dense;
  }
  return type.level(0).kind == LevelKind::repeated ? OuterForm::repeated : OuterForm::listed;
}

/// Whether a type is CSR, DCSR or COO, in either orientation.
constexpr bool is_plain_matrix(const TensorType& type) {
  return type.rank == 2 && type.level_count == 2 && type.level(1).kind != LevelKind::dense;
}

/// The type of a plain matrix with the element, index and offset types of `like`.
constexpr TensorType plain_matrix_type(const TensorType& like, OuterForm form,
                                       int outer_dimension) {
  TensorType type{like.element, like.index, like.offset, 2, 2};
  const int inner_dimension = 1 - outer_dimension;
  if (form == OuterForm::repeated) {
    type.levels = {level::repeated(outer_dimension), level::singleton(inner_dimension)};
  } else {
    type.levels = {form == OuterForm::dense ? level::dense(outer_dimension)
                                            : level::compressed(outer_dimension),
                   level::compressed(inner_dimension)};
  }
  return type;
}

/// The borrowed arrays of a plain matrix whose entries lie at the positions [0, count).
struct MatrixArrays {
  OuterForm form;
  int outer_dimension;
  Point extents;
  std::int64_t count;
  /// The number of segments that `offsets` delimit. COO has none.
  std::int64_t segments = 0;
  IntegerReader offsets{};
  IntegerReader outer{};
  IntegerReader inner;
  ValueArray values;

  [[nodiscard]] std::int64_t outer_extent() const { return extents[outer_dimension]; }
  [[nodiscard]] std::int64_t inner_extent() const { return extents[1 - outer_dimension]; }

  /// Makes the inner coordinates of COO the outer ones. It stays the same matrix.
  void swap_levels() {
    std::swap(outer, inner);
    outer_dimension = 1 - outer_dimension;
  }
};

inline MatrixArrays arrays_of(const TensorType& type, const Descriptor& matrix) {
  return {.form = outer_form_of(type),
          .outer_dimension = type.level(0).dimension,
          .extents = extents_of(type, matrix),
          .count = matrix.size,
          .segments = type.is_list() ? 0 : level_size(type, matrix, 0),
          .offsets = {matrix.axis(1).offsets, type.offset},
          .outer = {matrix.axis(0).indices, type.index},
          .inner = {matrix.axis(1).indices, type.index},
          .values = {matrix.values, type.element}};
}

inline MatrixArrays arrays_of(const OwnedTensor& matrix) {
  return arrays_of(matrix.type(), matrix.descriptor());
}

/// What a conversion makes, and where its memory comes from.
struct WantedMatrix {
  /// Starts the messages of errors.
  const char* operation;
  TensorType type;
  Source source;

  [[nodiscard]] OwnedTensor blank(const Point& extents) const {
    return {operation, type, extents, source};
  }

  /// A matrix on the way to this one, whose offsets can count its entries before repeats are
  /// summed.
  [[nodiscard]] WantedMatrix interim(OuterForm form, std::int64_t count) const {
    TensorType plain = plain_matrix_type(type, form, type.level(0).dimension);
    plain.offset = count > largest_value(type.offset) ? ElementType::i64 : type.offset;
    return {operation, plain, source};
  }
};

/// The bytes that tasks may spend on tables of their own, to be quicker: one for each entry. What
/// is made on the heap may come from a file as large as memory allows, so it gets a fixed amount.
inline std::int64_t spare_bytes(std::int64_t count, Source source) {
  constexpr std::int64_t max_bytes_per_thread = 256 << 10;
  return source == Source::heap ? std::min(count, max_bytes_per_thread * tasks_for(count, 1))
                                : count;
}

/// Whether an array along an extent would take much more memory than the entries do.
constexpr bool dwarfs(std::int64_t extent, std::int64_t count) { return extent / 2 > count + 32; }

} // namespace spardial::detail
