// The untyped operations behind tensors in a device's memory. A function that throws leaves its
// descriptor as it was.
#pragma once

#include <spardial/detail/storage.hpp>

#include <memory>

namespace spardial::detail {

struct DeviceBlock;
struct DevicePattern;

/// Its addresses are the device's. It shares in the arrays, unless they are the caller's.
struct DeviceDescriptor : RankedDescriptor<max_rank> {
  std::shared_ptr<DeviceBlock> value_block;
  /// A sparse tensor's pattern. It never changes, so what is learnt about it may be kept.
  std::shared_ptr<const DevicePattern> pattern;
};

/// A dense tensor of zeros, or a sparse one without entries.
SPARDIAL_API DeviceDescriptor make_cuda_zeros(const TensorType& type,
                                              std::span<const std::int64_t> extents);

/// A copy of a tensor or view of the host's.
SPARDIAL_API DeviceDescriptor copy_to_cuda(const TensorType& type, const Descriptor& host);

/// A copy of an owning tensor. The two share their pattern.
SPARDIAL_API DeviceDescriptor copy_within_cuda(const TensorType& type,
                                               const DeviceDescriptor& source);

/// Copies into an owning tensor, which keeps its memory if it has the shape and the pattern.
SPARDIAL_API void assign_within_cuda(const TensorType& type, const DeviceDescriptor& source,
                                     DeviceDescriptor& tensor);

/// Replaces an owned tensor of the host's.
SPARDIAL_API void copy_from_cuda(const TensorType& type, const DeviceDescriptor& source,
                                 Descriptor& host);

/// Describes the caller's dense array.
SPARDIAL_API DeviceDescriptor make_cuda_dense_view(const TensorType& type, const void* values,
                                                   std::span<const std::int64_t> extents,
                                                   std::span<const std::int64_t> strides);

/// Describes the caller's CSR, CSC or COO arrays: offsets or row indices, indices, and values.
SPARDIAL_API DeviceDescriptor make_cuda_sparse_view(const TensorType& type, std::int64_t rows,
                                                    std::int64_t cols, std::int64_t entries,
                                                    const std::array<const void*, 3>& arrays,
                                                    bool check_contents);

} // namespace spardial::detail
