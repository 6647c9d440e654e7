// The values of a pattern in slices, in the form that moves the fewest bytes. Every bit is kept.
#pragma once

#include "storage/packing/slice_pattern.hpp"

#include <cstddef>

namespace spardial::detail {

struct SliceValues {
  enum class Slots : std::uint8_t { plain, constant, coded };

  Slots form = Slots::plain;
  /// By slot; or one step's worth; or by code.
  SizedArray<std::byte> values;
  SizedArray<std::uint8_t> codes;

  SizedArray<std::byte> run_values;
  SizedArray<std::int64_t> places;
  /// Entries of runs along which each diagonal is constant.
  std::int64_t steady = 0;
  /// The other runs keep one copy of each pair of diagonals.
  bool is_mirrored = false;
};

/// `values` are those of `rows`, which has the pattern. With `always_code`, few distinct values are
/// coded whether or not that pays.
SliceValues pack_values(const SlicePattern& pattern, const Rows& rows, const void* values,
                        bool always_code);

} // namespace spardial::detail
