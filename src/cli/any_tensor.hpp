// An owning tensor whose type is known only at run time.
#pragma once

#include <spardial/detail/storage.hpp>

#include <complex>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace spardial::cli {

struct AnyTensor {
  /// Makes a tensor without arrays.
  AnyTensor() = default;
  /// Makes a dense tensor of zeros, or a sparse one without entries.
  AnyTensor(const detail::TensorType& of_type, std::span<const std::int64_t> extents);
  AnyTensor(AnyTensor&& other) noexcept
      : type(other.type), storage(std::exchange(other.storage, {})) {}
  AnyTensor& operator=(AnyTensor&& other) noexcept;
  ~AnyTensor() { detail::release(type, storage.head); }

  [[nodiscard]] std::vector<std::int64_t> extents() const;
  [[nodiscard]] std::int64_t size() const { return storage.head.size; }

  /// The coordinates of a list along one dimension. A list is COO with 64-bit indices, the form in
  /// which files are read.
  [[nodiscard]] std::span<const std::int64_t> coordinates(int dimension) const;

  /// A stored value, in a type that holds the values of every element type.
  [[nodiscard]] std::complex<long double> value(std::int64_t position) const;

  detail::TensorType type;
  detail::RankedDescriptor<detail::max_rank> storage;
};

/// Whether an array as long as one of a list's extents would dwarf its entries.
bool is_hypersparse(const AnyTensor& list);

/// The index type for a tensor: 32 bits if they hold its extents and its count of entries.
detail::ElementType narrowest_index(const AnyTensor& tensor);

/// The dimensions of a file that an operand of some rank has: an n x 1 or 1 x n file serves as a
/// vector, and a 1 x 1 file as a number. Otherwise it returns all of them.
std::vector<int> used_dimensions(const std::vector<std::int64_t>& extents, int rank);

/// Converts a list to a type with the same elements, keeping only the given dimensions.
AnyTensor from_list(const AnyTensor& list, std::span<const int> dimensions,
                    const detail::TensorType& type);

/// Converts a list to the named format, keeping only the given dimensions.
AnyTensor from_list(const AnyTensor& list, std::span<const int> dimensions, std::string_view format,
                    detail::ElementType index);

/// Converts a list of rank 2 to CSR.
AnyTensor as_csr(const AnyTensor& list);

/// A dense tensor's elements, in another shape of the same size.
AnyTensor reshaped(const AnyTensor& dense, std::span<const std::int64_t> extents);

} // namespace spardial::cli
