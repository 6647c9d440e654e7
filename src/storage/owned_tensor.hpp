// A tensor of any type while the runtime builds or holds it.
#pragma once

#include "storage/copies.hpp"
#include "storage/integers.hpp"
#include "storage/levels.hpp"
#include "storage/memory.hpp"
#include "support/element_types.hpp"

#include <spardial/detail/storage.hpp>

#include <cstdint>
#include <span>
#include <string>

namespace spardial::detail {

/// Throws unless a tensor of this type can have these extents.
void check_extents(const char* operation, const TensorType& type,
                   std::span<const std::int64_t> extents);

/// Throws LimitError unless the type's offsets can count this many entries.
void check_entry_count(const char* operation, const TensorType& type, std::int64_t entries);

using CopyBytes = void (*)(const void* to, const void* from, std::int64_t bytes);

/// Owns a tensor's arrays until another tensor adopts them. All arrays start uninitialised.
class OwnedTensor {
public:
  /// Makes a tensor without arrays. `operation` starts the messages of errors.
  OwnedTensor(const char* operation, const TensorType& type, const Point& extents, Source source);
  OwnedTensor(OwnedTensor&& other) noexcept;
  OwnedTensor& operator=(OwnedTensor&&) = delete;
  ~OwnedTensor();

  [[nodiscard]] const TensorType& type() const { return type_; }
  [[nodiscard]] const char* operation() const { return operation_; }
  [[nodiscard]] Source source() const { return source_; }
  [[nodiscard]] Descriptor& descriptor() { return descriptor_.head; }
  [[nodiscard]] const Descriptor& descriptor() const { return descriptor_.head; }

  /// Gives a dense tensor its strides and values.
  void allocate_dense();
  IntegerWriter allocate_offsets(int level, std::int64_t segments);
  IntegerWriter allocate_counts(int level, std::int64_t segments);
  IntegerWriter allocate_indices(int level, std::int64_t count);
  ValueArray allocate_values(std::int64_t count);
  void zero_values();

  /// Takes the indices and values of an owning CSR or CSC tensor of this type as room for `count`
  /// entries, if they fit. That tensor may then only be swapped with.
  bool take_room(Descriptor& tensor, std::int64_t count) noexcept;

  /// Takes the values of another matrix of two levels, which has the same element type.
  void take_values(OwnedTensor& other) noexcept;

  /// Takes the inner indices of another matrix of two levels, which has the same index type.
  void take_inner_indices(OwnedTensor& other) noexcept;

  /// Closes the gaps between some ascending ranges of a matrix's inner indices and values, and
  /// drops the rest. Spare capacity is released if it is large. The caller mends the offsets.
  void keep_entries(std::span<const PositionRange> kept);

  /// Copies the offsets and indices of a sparse tensor with the same levels, closing any gaps.
  void copy_pattern(const TensorType& source_type, const Descriptor& source, CopyBytes copy);

  /// Hands the arrays to an owning tensor of the same type, and takes its old ones.
  void swap_with(Descriptor& tensor) noexcept;

private:
  void copy_pattern_with_gaps(const TensorType& source_type, const Descriptor& source);
  void set_values(void* values, std::int64_t count) noexcept;
  [[nodiscard]] std::string describe_shape() const;

  const char* operation_;
  TensorType type_;
  Source source_;
  RankedDescriptor<max_rank> descriptor_;
};

/// Copies a sparse vector into an owning one, whose arrays stay if they fit it.
void assign_sparse_vector(const TensorType& type, const Descriptor& source, Descriptor& vector);

/// Sets the strides and the size of a dense tensor whose elements are contiguous in level order.
void lay_out_dense(const TensorType& type, Descriptor& tensor);

} // namespace spardial::detail
