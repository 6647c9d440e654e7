#include "storage/packing/unpack.hpp"

#include "storage/packing/slice_walk.hpp"

namespace spardial::detail {
namespace {

// Calls `visit(row)(rank in the row, column, slot)` for every entry of every panel. An entry of a
// run comes with `locate(run, place, row in the run, diagonal)` in place of a slot.
template <class Visit, class Locate>
void for_each_entry(const SlicePattern& pattern, const Visit& visit, const Locate& locate) {
  for_each_run(pattern, [&](const Run& run, std::int64_t place) {
    for (std::int64_t row = 0; row < run.length; ++row) {
      const auto entry = visit(run.row + row);
      for (std::int64_t diagonal = 0; diagonal < std::ssize(run.columns); ++diagonal) {
        entry(diagonal, run.columns[diagonal] + row, locate(run, place, row, diagonal));
      }
    }
  });
  for (std::int64_t panel = 0; panel < pattern.panel_count(); ++panel) {
    for_each_slot(pattern, panel, visit);
  }
}

template <class Visit, class Locate>
void for_each_entry(const RowGroups& groups, const Visit& visit, const Locate& /*locate*/) {
  for_each_slot(groups, visit);
}

constexpr auto nowhere = [](const auto&... /*entry*/) { return nullptr; };

class ValueFinder {
public:
  ValueFinder(const SliceValues& packed, ElementType element)
      : packed_(packed), values_(packed.values.data(), element),
        run_values_(packed.run_values.data(), element) {}

  const void* operator()(const Run& run, std::int64_t place, std::int64_t row,
                         std::int64_t diagonal) const {
    const std::int64_t* places = &packed_.places[place];
    const std::int64_t slice = row / slices::lanes;
    const std::int64_t first = std::min(slice * slices::lanes, run.length - slices::lanes);
    return run_values_[places[slices::first_diagonal + diagonal] +
                       (slice * places[slices::slice_step]) + (first * places[slices::row_step]) +
                       (row - first)];
  }

  const void* operator()(std::int64_t slot) const {
    if (packed_.form == SliceValues::Slots::constant) {
      return values_[0];
    }
    return values_[packed_.form == SliceValues::Slots::coded ? packed_.codes[slot] : slot];
  }

  const void* operator()(const void* found) const { return found; }

private:
  const SliceValues& packed_;
  ValueArray values_;
  ValueArray run_values_;
};

template <class Pattern> bool has_entries(const Rows& rows, const Pattern& pattern) {
  std::int64_t found = 0;
  std::int64_t all = 0;
  const auto visit = [&](std::int64_t row) {
    return [&, columns = rows[row]](std::int64_t rank, std::int64_t column, auto /*value*/) {
      found += rank < std::ssize(columns) && columns[rank] == column ? 1 : 0;
      ++all;
    };
  };
  for_each_entry(pattern, visit, nowhere);
  return found == all && found == rows.entries(0, rows.count);
}

template <class Pattern, class Find>
void copy_entries(const Pattern& pattern, const Find& find, OwnedTensor& matrix) {
  const std::int64_t rows = matrix.descriptor().axis(0).extent;
  const IntegerWriter offsets = matrix.allocate_offsets(1, rows);
  for (std::int64_t row = 0; row <= rows; ++row) {
    offsets.set(row, 0);
  }
  const auto measure = [&](std::int64_t row) {
    return [&, row](std::int64_t rank, auto... /*rest*/) { offsets.set(row + 1, rank + 1); };
  };
  for_each_entry(pattern, measure, nowhere);
  for (std::int64_t row = 0; row < rows; ++row) {
    offsets.set(row + 1, offsets[row] + offsets[row + 1]);
  }

  const IntegerWriter indices = matrix.allocate_indices(1, offsets[rows]);
  const ValueArray values = matrix.allocate_values(offsets[rows]);
  const auto copy = [&](std::int64_t row) {
    return [&, first = offsets[row]](std::int64_t rank, std::int64_t column, auto value) {
      indices.set(first + rank, column);
      values.set(first + rank, find(value));
    };
  };
  for_each_entry(pattern, copy, find);
}

} // namespace

bool has_pattern(const Rows& rows, const SlicePattern& pattern) {
  return has_entries(rows, pattern);
}
bool has_pattern(const Rows& rows, const RowGroups& groups) { return has_entries(rows, groups); }

void unpack(const SlicePattern& pattern, const SliceValues& packed, OwnedTensor& matrix) {
  copy_entries(pattern, ValueFinder(packed, matrix.type().element), matrix);
}

void unpack(const RowGroups& groups, const ValueArray& packed, OwnedTensor& matrix) {
  copy_entries(groups, [&](std::int64_t slot) { return packed[slot]; }, matrix);
}

} // namespace spardial::detail
