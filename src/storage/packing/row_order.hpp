// The order of the rows in which a product finds most of its dense operand in the cache.
#pragma once

#include "storage/packing/rows.hpp"

namespace spardial::detail {

/// What the dense operand and the result may expect of a second-level cache. It is no property of
/// the host, so that a layout, and with it the order of each sum, is the same on every machine.
inline constexpr std::int64_t far_cache_bytes = std::int64_t{768} << 10U;

struct RowOrder {
  /// Empty in the natural order. Otherwise the rows are a graph's, in neighbourhoods that fit the
  /// cache.
  std::vector<std::int32_t> rows{};
  /// Many misses remain that the CPU's own prefetcher cannot foresee.
  bool is_scattered = false;

  [[nodiscard]] std::int64_t operator[](std::int64_t position) const {
    return rows.empty() ? position : rows[position];
  }
};

/// `row_bytes` is the size of a row of the dense operand. With `always_cluster`, a small matrix is
/// treated as a large and scattered one.
RowOrder choose_row_order(const Rows& rows, std::int64_t row_bytes, bool always_cluster);

} // namespace spardial::detail
