// Follows the blocks and transposes of a sparse Eigen expression down to its arrays.
#pragma once

#include <spardial/detail/eigen_traits.hpp>
#include <spardial/error.hpp>

#include <cstdint>
#include <string>

namespace spardial::detail {

/// A run of the rows or columns of a compressed matrix, and the range of indices shown in each.
template <class T, class Index> struct Segments {
  const T* values = nullptr;
  const Index* indices = nullptr;
  const Index* offsets = nullptr;
  /// Null where each segment fills its room.
  const Index* counts = nullptr;
  std::int64_t segment_count = 0;
  /// The stored indices lie below this.
  std::int64_t full_width = 0;
  std::int64_t origin = 0;
  std::int64_t width = 0;

  [[nodiscard]] Index end_of(std::int64_t segment) const {
    return counts == nullptr ? offsets[segment + 1] : offsets[segment] + counts[segment];
  }
};

inline std::string shape_text(std::int64_t rows, std::int64_t cols) {
  return std::to_string(rows) + " x " + std::to_string(cols);
}

/// Checks what a Map or Ref knows and its descriptor will not: how many entries its arrays hold.
template <class E> void check_array_sizes(const E& matrix) {
  const auto* offsets = matrix.outerIndexPtr();
  if (matrix.rows() < 0 || matrix.cols() < 0) {
    throw ShapeError("view: a matrix cannot be " + shape_text(matrix.rows(), matrix.cols()));
  }
  if (matrix.outerSize() == 0) {
    return;
  }
  if (offsets == nullptr) {
    throw StructureError("view: the offsets of the " + shape_text(matrix.rows(), matrix.cols()) +
                         " matrix are null");
  }
  const std::int64_t first = offsets[0];
  const std::int64_t last = offsets[matrix.outerSize()];
  if (first < 0 || last < first || (matrix.isCompressed() && last - first > matrix.nonZeros())) {
    throw StructureError("view: the offsets run from " + std::to_string(first) + " to " +
                         std::to_string(last) + ", but the matrix has " +
                         std::to_string(matrix.nonZeros()) + " entries");
  }
  if (last > first && (matrix.innerIndexPtr() == nullptr || matrix.valuePtr() == nullptr)) {
    throw StructureError("view: the offsets span " + std::to_string(last - first) +
                         " entries, but the indices or the values are null");
  }
}

/// Eigen checks this only where its assertions are on.
template <class Block> void check_block_bounds(const Block& block) {
  const auto& whole = block.nestedExpression();
  const auto fits = [](std::int64_t start, std::int64_t size, std::int64_t extent) {
    return start >= 0 && size >= 0 && size <= extent - start;
  };
  if (!fits(block.startRow(), block.rows(), whole.rows()) ||
      !fits(block.startCol(), block.cols(), whole.cols())) {
    throw ShapeError("view: the " + shape_text(block.rows(), block.cols()) + " block at (" +
                     std::to_string(block.startRow()) + ", " + std::to_string(block.startCol()) +
                     ") lies outside its " + shape_text(whole.rows(), whole.cols()) + " matrix");
  }
}

template <class E>
Segments<typename E::Scalar, typename E::StorageIndex> segments_of(const E& expression) {
  if constexpr (requires { expression.startRow(); }) {
    constexpr bool by_rows = SparseStorage<E>::by_rows;
    auto segments = segments_of(expression.nestedExpression());
    check_block_bounds(expression);
    const std::int64_t skipped = by_rows ? expression.startRow() : expression.startCol();
    const std::int64_t end_of_arrays = segments.offsets[segments.segment_count];
    segments.offsets += skipped;
    segments.counts += segments.counts == nullptr ? 0 : skipped;
    segments.segment_count = by_rows ? expression.rows() : expression.cols();
    segments.origin += by_rows ? expression.startCol() : expression.startRow();
    segments.width = by_rows ? expression.cols() : expression.rows();
    // Only the block's own offsets are checked later, so this alone keeps it inside the arrays.
    if (const std::int64_t end = segments.offsets[segments.segment_count]; end > end_of_arrays) {
      throw StructureError("view: the offsets decrease after the block, from " +
                           std::to_string(end) + " to " + std::to_string(end_of_arrays));
    }
    return segments;
  } else if constexpr (requires { expression.nestedExpression(); }) {
    return segments_of(expression.nestedExpression()); // A transpose only renames the segments.
  } else {
    if constexpr (SparseStorage<E>::is_foreign) {
      check_array_sizes(expression);
    }
    static constexpr typename E::StorageIndex no_entries = 0;
    return {.values = expression.valuePtr(),
            .indices = expression.innerIndexPtr(),
            .offsets = expression.outerSize() == 0 ? &no_entries : expression.outerIndexPtr(),
            .counts = expression.innerNonZeroPtr(),
            .segment_count = expression.outerSize(),
            .full_width = expression.innerSize(),
            .origin = 0,
            .width = expression.innerSize()};
  }
}

} // namespace spardial::detail
