// The entries of a matrix whose file may store only one of each symmetric pair.
#pragma once

#include "io/entries/entry_lists.hpp"
#include "io/matrix_market/mirrored_pairs.hpp"
#include "io/matrix_market/symmetry.hpp"

#include <cstdint>

namespace spardial::io {

template <class T> struct MatrixEntries {
  MatrixEntries(const MatrixMarketHeader& header, std::int64_t promised)
      : symmetry(header.symmetry), rows(header.rows, promised), cols(header.cols, promised),
        values(promised), pairs(rows, cols) {}
  MatrixEntries(const MatrixEntries&) = delete;
  MatrixEntries& operator=(const MatrixEntries&) = delete;

  /// Adds an entry, and its mirror image if it has one. Errors name `line`.
  void add(std::int64_t row, std::int64_t col, T value, std::int64_t line) {
    if (symmetry == MatrixMarketSymmetry::general || row == col) {
      append(row, col, value);
    } else {
      pairs.add(row, col, line);
      append(row, col, value);
      append(col, row, mirror_image(symmetry, value));
    }
  }

  MatrixMarketSymmetry symmetry;
  CoordinateList rows;
  CoordinateList cols;
  ValueList<T> values;
  MirroredPairCheck pairs;

private:
  void append(std::int64_t row, std::int64_t col, T value) {
    rows.add(row);
    cols.add(col);
    values.add(value);
  }
};

} // namespace spardial::io
