// Limits on the memory and work that a small file can demand. docs/limits.md lists them.
#pragma once

#include <spardial/detail/tensor_type.hpp>

#include <cstdint>
#include <span>
#include <string_view>

namespace spardial::io {

/// Throws LimitError if a tensor's dense levels would take far more memory than its entries.
void check_claimed_shape(std::string_view label, const detail::TensorType& type,
                         std::span<const std::int64_t> extents, std::int64_t entries);

/// Throws LimitError if compressed bytes expand far more than real data does.
void check_expansion(std::string_view label, std::uint64_t packed, std::uint64_t unpacked);

} // namespace spardial::io
