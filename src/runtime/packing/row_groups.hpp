// The order in which a product with a dense matrix visits the rows. See packed_format.hpp.
#pragma once

#include "runtime/packing/array.hpp"
#include "runtime/packing/rows.hpp"

namespace spardial::detail {

struct RowGroups {
  SizedArray<std::int64_t> panels;
  SizedArray<std::int32_t> words;
  std::int64_t entries_in_blocks = 0;
};

/// `width` is that of the dense matrix.
RowGroups group_rows(const Rows& rows, std::int64_t width);

} // namespace spardial::detail
