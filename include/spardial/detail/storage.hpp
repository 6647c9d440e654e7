// The untyped operations behind tensors and views. An owning tensor's descriptor owns the arrays
// that it points to. A function that throws leaves its descriptor as it was.
#pragma once

#include <spardial/detail/descriptor.hpp>
#include <spardial/detail/export.hpp>
#include <spardial/detail/tensor_type.hpp>

#include <array>
#include <cstdint>
#include <span>

namespace spardial::detail {

/// An array of the caller's.
struct Array {
  /// The size of an array given by its pointer alone.
  static constexpr std::int64_t unknown_size = -1;

  const void* data = nullptr;
  std::int64_t size = 0;
  ElementType type = ElementType::f64;
};

/// The offsets of every tensor whose extents are all 0, so that making one cannot fail.
SPARDIAL_API extern const std::array<std::int64_t, 2> no_offsets;

/// Replaces an owned tensor by one of zeros (dense) or without entries (sparse).
SPARDIAL_API void make_zeros(const TensorType& type, std::span<const std::int64_t> extents,
                             Descriptor& tensor);

/// Replaces an owned tensor by the given entries, one array of coordinates for each dimension.
/// They come in any order; those at one position are summed in the order given.
SPARDIAL_API void make_from_entries(const TensorType& type, std::span<const std::int64_t> extents,
                                    std::span<const Array> coordinates, Array values,
                                    Descriptor& tensor);

/// Replaces an owned tensor by a copy of another owned tensor of the same type.
SPARDIAL_API void make_copy(const TensorType& type, const Descriptor& source, Descriptor& tensor);

/// Gives an owned dense tensor other extents. Elements keep their positions, and new ones are 0.
SPARDIAL_API void resize_dense(const TensorType& type, std::span<const std::int64_t> extents,
                               Descriptor& tensor);

/// Frees the arrays of an owned tensor.
SPARDIAL_API void release(const TensorType& type, Descriptor& tensor) noexcept;

/// Checks the values, extents and strides of a dense view, and derives its other fields.
SPARDIAL_API void complete_dense_view(const TensorType& type, Descriptor& view);

/// Confines a dense view to a range of one dimension. Throws ShapeError if it lies outside.
SPARDIAL_API void narrow_view(const TensorType& type, int dimension, std::int64_t first,
                              std::int64_t count, Descriptor& view);

/// Describes the caller's CSR or CSC arrays. Their sizes are always checked; their contents if
/// `check_contents`.
SPARDIAL_API void make_compressed_view(const TensorType& type, std::int64_t rows, std::int64_t cols,
                                       Array offsets, Array indices, Array values,
                                       bool check_contents, Descriptor& view);

/// Throws StructureError unless the offsets, counts and indices of a CSR or CSC view are sound, and
/// sets its layout. The first offset may be any that is not negative.
SPARDIAL_API void check_compressed_view(const char* operation, const TensorType& type,
                                        Descriptor& view);

/// Describes the caller's lists of coordinates, one for each dimension, and values.
SPARDIAL_API void make_list_view(const TensorType& type, std::span<const std::int64_t> extents,
                                 std::span<const Array> coordinates, Array values,
                                 bool check_contents, Descriptor& view);

/// Writes the element at a position of a sparse tensor to `value`, which holds 0 beforehand.
SPARDIAL_API void read_sparse_element(const TensorType& type, const Descriptor& tensor,
                                      std::span<const std::int64_t> coordinates, void* value);

/// The number of entries at a level; 1 above the first.
SPARDIAL_API std::int64_t level_size(const TensorType& type, const Descriptor& tensor, int level);

/// Throws ShapeError unless the coordinates lie inside the tensor.
SPARDIAL_API void check_coordinates(const Descriptor& tensor,
                                    std::span<const std::int64_t> coordinates);

/// Each throws ShapeError.
[[noreturn]] SPARDIAL_API void refuse_range(std::int64_t first, std::int64_t end);
[[noreturn]] SPARDIAL_API void refuse_count(const char* operation, std::int64_t count);
[[noreturn]] SPARDIAL_API void refuse_ragged_row(std::int64_t row, std::int64_t length,
                                                 std::int64_t first_length);

/// Throws ShapeError unless a matrix of these extents has `size` elements.
SPARDIAL_API void check_element_count(std::int64_t rows, std::int64_t cols, std::int64_t size);

} // namespace spardial::detail
