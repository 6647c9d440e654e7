// The errors of the checks that the headers make on a caller's numbers and ranges.
#include "storage/levels.hpp"
#include "storage/memory.hpp"
#include "support/element_types.hpp"

#include <spardial/detail/add_element.hpp>
#include <spardial/detail/arrays.hpp>
#include <spardial/detail/numbers.hpp>
#include <spardial/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace spardial::detail {
namespace {

template <class Value>
LimitError unfit_value(const char* operation, Value value, ElementType type) {
  return LimitError(fmt::format("{}: elements of type {} cannot hold the value {}; use a type that "
                                "does, or convert the value first",
                                operation, name_of(type), value));
}

} // namespace

void refuse_value(const char* operation, std::int64_t value, ElementType type) {
  throw unfit_value(operation, value, type);
}

void refuse_value(const char* operation, std::uint64_t value, ElementType type) {
  throw unfit_value(operation, value, type);
}

void refuse_value(const char* operation, double value, ElementType type) {
  throw unfit_value(operation, value, type);
}

void refuse_strided_range(std::int64_t size) {
  throw StructureError(fmt::format("array: the {} items of a strided view or block are not "
                                   "contiguous; copy them to a vector first",
                                   size));
}

void refuse_range(std::int64_t first, std::int64_t end) {
  throw ShapeError(fmt::format("range: from {} up to {} {}", first, end,
                               first < 0 ? "starts below 0" : "ends before it starts"));
}

void refuse_range_outside(std::int64_t first, std::int64_t count, int dimension,
                          std::span<const std::int64_t> extents) {
  throw ShapeError(fmt::format("slice: the range is from {} up to {}, but the operand has {}",
                               first, checked_sum(first, count),
                               describe_dimension(extents, dimension)));
}

void refuse_count(const char* operation, std::int64_t count) {
  throw ShapeError(fmt::format("{}: the size {} is negative", operation, count));
}

void refuse_ragged_row(std::int64_t row, std::int64_t length, std::int64_t first_length) {
  throw ShapeError(
      fmt::format("Matrix: row {} has {} elements, but row 0 has {}", row, length, first_length));
}

void check_element_count(std::int64_t rows, std::int64_t cols, std::int64_t size) {
  if (rows < 0 || cols < 0 || checked_product(rows, cols) != size) {
    throw ShapeError(fmt::format("matrix_view: the shape is {} x {}, but the range has {} elements",
                                 rows, cols, size));
  }
}

void refuse_element_shape(std::int64_t rows, std::int64_t cols, std::int64_t element_rows,
                          std::int64_t element_cols) {
  throw ShapeError(
      fmt::format("add: the indices are for {} x {} values, but the element has {}", rows, cols,
                  element_cols < 0 ? std::to_string(element_rows)
                                   : fmt::format("{} x {}", element_rows, element_cols)));
}

void refuse_element_entry(const Descriptor& matrix, std::array<std::int64_t, 2> in_element,
                          std::array<std::int64_t, 2> in_matrix) {
  const std::array extents{matrix.axis(0).extent, matrix.axis(1).extent};
  const std::string claim =
      fmt::format("add: value {} of the element belongs at {}", describe_position(in_element),
                  describe_position(in_matrix));
  if (std::ranges::min(in_matrix) < 0 || in_matrix[0] >= extents[0] || in_matrix[1] >= extents[1]) {
    throw ShapeError(fmt::format("{}, but the matrix is {}", claim, describe_extents(extents)));
  }
  throw StructureError(claim + ", where the matrix stores no entry; build its pattern first, with "
                               "an Assembler or from_coo");
}

} // namespace spardial::detail
