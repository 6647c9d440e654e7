// A first pass finds the length of each row, and a second writes its entries. A row belongs to one
// panel, so threads share the panels.
#include "storage/packing/unpack.hpp"

#include "storage/packing/group_walk.hpp"
#include "storage/packing/parallel.hpp"
#include "storage/packing/slice_walk.hpp"

namespace spardial::detail {
namespace {

using slices::lanes;

// Writes the length of each row after its offset.
struct RowMeasurer {
  IntegerWriter offsets;

  void set(std::int64_t row, std::int64_t count, std::int64_t length) const {
    for (std::int64_t below = 0; below < count; ++below) {
      offsets.set(row + below + 1, length);
    }
  }

  void operator()(const Run& run, std::int64_t /*place*/) const {
    set(run.row, run.length, std::ssize(run.columns));
  }

  template <class Column> void operator()(const Slice<Column>& slice) const {
    for (int lane = 0; lane < lanes; ++lane) {
      set(slice.row(lane), slice.height, slice.length(lane));
    }
  }

  template <class Column> void operator()(const Line<Column>& line) const {
    set(line.row, 1, line.length);
  }

  void operator()(const Tiles& tiles) const {
    tiles.for_each_entry([&](std::int64_t row, std::int32_t /*column*/, std::int64_t /*slot*/) {
      set(tiles.first_row + row, 1, offsets[tiles.first_row + row + 1] + 1);
    });
  }

  void operator()(const Piece& piece) const {
    for (std::int64_t group = 0; group < piece.groups; ++group) {
      set(piece.row() + group, piece.height, piece.rank + piece.length_of(group));
    }
  }
};

// The arrays of the CSR matrix, whose offsets are complete.
struct CsrWriter {
  IntegerWriter offsets;
  IntegerWriter indices;
  ValueArray values;

  void set(std::int64_t entry, std::int64_t column, const void* value) const {
    indices.set(entry, column);
    values.set(entry, value);
  }
};

// Allocates the arrays of the matrix. `measure(panel, measurer)` visits the items of a panel.
template <class Measure>
CsrWriter allocate_rows(OwnedTensor& matrix, std::int64_t panels, std::int64_t entries,
                        const Measure& measure) {
  const std::int64_t rows = matrix.descriptor().axis(0).extent;
  const RowMeasurer measurer{matrix.allocate_offsets(1, rows)};
  const IntegerWriter offsets = measurer.offsets;
  // Tiles do not list their empty rows.
  for_each_item(rows + 1, rows, [offsets](std::int64_t row) { offsets.set(row, 0); });
  for_each_item(panels, entries, [&](std::int64_t panel) { measure(panel, measurer); });
  for (std::int64_t row = 1, end = 0; row <= rows; ++row) {
    end += offsets[row];
    offsets.set(row, end);
  }
  return {offsets, matrix.allocate_indices(1, entries), matrix.allocate_values(entries)};
}

class SliceCopier {
public:
  SliceCopier(const SliceValues& packed, ElementType element, const CsrWriter& csr)
      : packed_(packed), values_(packed.values.data(), element),
        run_values_(packed.run_values.data(), element), csr_(csr) {}

  void operator()(const Run& run, std::int64_t place) const {
    const std::int64_t* places = &packed_.places[place];
    std::int64_t entry = csr_.offsets[run.row];
    for (std::int64_t row = 0; row < run.length; ++row) {
      const std::int64_t slice = row / lanes;
      const std::int64_t first = std::min(slice * lanes, run.length - lanes);
      const std::int64_t along =
          (slice * places[slices::slice_step]) + (first * places[slices::row_step]) + (row - first);
      for (std::int64_t diagonal = 0; diagonal < std::ssize(run.columns); ++diagonal) {
        csr_.set(entry++, run.columns[diagonal] + row,
                 run_values_[places[slices::first_diagonal + diagonal] + along]);
      }
    }
  }

  template <class Column> void operator()(const Slice<Column> slice) const {
    for (int lane = 0; lane < lanes; ++lane) {
      const std::int64_t length = slice.length(lane);
      std::int64_t entry = csr_.offsets[slice.row(lane)];
      for (std::int64_t below = 0; below < slice.height; ++below) {
        for (std::int64_t step = 0; step < length; ++step) {
          csr_.set(entry++, slice.base + slice.columns[(step * lanes) + lane],
                   value_in(slice.slot + (((step * slice.height) + below) * lanes) + lane));
        }
      }
    }
  }

  template <class Column> void operator()(const Line<Column> line) const {
    const std::int64_t first = csr_.offsets[line.row];
    for (std::int64_t step = 0; step < line.length; ++step) {
      csr_.set(first + step, line.base + line.columns[step], value_in(line.slot + step));
    }
  }

  void operator()(const Tiles& tiles) const {
    std::vector<std::int64_t> next = tiles.row_starts(csr_.offsets);
    tiles.for_each_entry([&](std::int64_t row, std::int32_t column, std::int64_t slot) {
      csr_.set(next[row]++, column, value_in(slot));
    });
  }

private:
  [[nodiscard]] const void* value_in(std::int64_t slot) const {
    if (packed_.form == SliceValues::Slots::constant) {
      return values_[0];
    }
    return values_[packed_.form == SliceValues::Slots::coded ? packed_.codes[slot] : slot];
  }

  const SliceValues& packed_;
  ValueArray values_;
  ValueArray run_values_;
  CsrWriter csr_;
};

template <class Visit>
void visit_panel(const SlicePattern& pattern, std::int64_t panel, const Visit& visit) {
  for_each_run(pattern, panel, visit);
  for_each_slotted(pattern, panel, visit);
}

void copy_piece(const Piece piece, const std::int32_t* columns, const ValueArray slots,
                const CsrWriter csr) {
  std::int64_t entry = csr.offsets[piece.row()] + piece.rank;
  for (std::int64_t below = 0; below < piece.height; ++below) {
    for (std::int64_t k = 0; k < piece.length; ++k) {
      csr.set(entry++, columns[piece.column + k], slots[piece.slot + (k * piece.height) + below]);
    }
  }
}

} // namespace

void unpack(const SlicePattern& pattern, const SliceValues& packed, OwnedTensor& matrix) {
  const std::int64_t entries = pattern.census.entries();
  const SliceCopier copier(packed, matrix.type().element,
                           allocate_rows(matrix, pattern.panel_count(), entries,
                                         [&](std::int64_t panel, const RowMeasurer& measurer) {
                                           visit_panel(pattern, panel, measurer);
                                         }));
  for_each_item(pattern.panel_count(), entries,
                [&](std::int64_t panel) { visit_panel(pattern, panel, copier); });
}

void unpack(const RowGroups& groups, const ValueArray& packed, OwnedTensor& matrix) {
  const std::int64_t entries = groups.panels[groups.panel_count()][row_groups::slot];
  const CsrWriter csr = allocate_rows(matrix, groups.panel_count(), entries,
                                      [&](std::int64_t panel, const RowMeasurer& measurer) {
                                        for_each_piece(groups, panel, measurer);
                                      });
  for_each_item(groups.panel_count(), entries, [&](std::int64_t panel) {
    for_each_piece(groups, panel, [&](const Piece& piece) {
      copy_piece(piece, groups.columns.data(), packed, csr);
    });
  });
}

} // namespace spardial::detail
