// A first pass finds the blocks of each band of segments, by marking them in a dense array. Once
// they are sorted, that array tells a second pass where each entry goes.
#include "storage/convert_blocks.hpp"
#include "storage/convert_matrix.hpp"
#include "storage/outer_level.hpp"
#include "storage/shares.hpp"
#include "storage/sort_segments.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace spardial::detail {
namespace {

constexpr double work_per_tiled_entry = 1;

// Divides numbers of 32 bits by a multiplication, which is several times as fast.
class Divider {
public:
  explicit Divider(std::uint64_t divisor) : factor_(((std::uint64_t{1} << 63U) / divisor) + 1) {}

  std::int64_t operator()(std::uint64_t number) const {
    return static_cast<std::int64_t>((static_cast<__uint128_t>(2 * number) * factor_) >> 64U);
  }

private:
  std::uint64_t factor_;
};

// Writes the blocks of some entries once each, and returns their end. Each block is marked with its
// first entry. One loop only stores marks and the other only loads them, so neither has to wait.
template <class Index>
std::uint32_t* list_blocks(const Index* indices, std::int64_t count, Divider block_of,
                           std::int64_t* marks, std::uint32_t* found) {
#pragma GCC unroll 4
  for (std::int64_t at = count - 1; at >= 0; --at) {
    marks[block_of(indices[at])] = at;
  }
#pragma GCC unroll 2
  for (std::int64_t at = 0; at < count; ++at) {
    const std::int64_t block = block_of(indices[at]);
    *found = static_cast<std::uint32_t>(block);
    found += marks[block] == at;
  }
  return found;
}

// An entry goes to the place of its block plus its index times the stride.
template <std::int64_t Size, class Index>
void place_in_blocks(const Index* indices, const void* values, PositionRange entries,
                     Divider block_of, const std::int64_t* places, std::int64_t stride, void* to) {
#pragma GCC unroll 2
  for (std::int64_t at = entries.begin; at < entries.end; ++at) {
    const std::int64_t place = places[block_of(indices[at])] + (indices[at] * stride);
    std::memcpy(static_cast<std::byte*>(to) + (place * Size),
                static_cast<const std::byte*>(values) + (at * Size), Size);
  }
}

// Tiles CSR or CSC in the destination's orientation that has no repeats.
class Tiler {
public:
  Tiler(const WantedMatrix& destination, const MatrixArrays& matrix)
      : destination_(destination), matrix_(matrix), shape_(destination.type),
        lines_(shape_.extents[matrix.outer_dimension]),
        width_(shape_.extents[1 - matrix.outer_dimension]), bands_(matrix.segments / lines_),
        inner_blocks_(matrix.inner_extent() / width_),
        // All tasks' marks together may take about as much memory as the entries.
        tasks_(task_count(work_per_tiled_entry * static_cast<double>(matrix.count),
                          std::min(bands_, 1 + (matrix.count / (inner_blocks_ + 1))))),
        marks_(tasks_ * (inner_blocks_ + alignment), destination.source) {}

  [[nodiscard]] OwnedTensor run() const {
    OwnedTensor pattern = find_blocks();
    sort_segments(pattern);
    const MatrixArrays blocks = arrays_of(pattern);
    OwnedTensor result = destination_.blank(matrix_.extents);
    copy_integers(result.allocate_offsets(1, bands_), blocks.offsets, bands_ + 1);
    result.take_inner_indices(pattern);
    const ValueArray values = result.allocate_values(checked_product(blocks.count, shape_.area()));
    run_tasks(tasks_, [&](int task) {
      const PositionRange own = share_of_segments(blocks.offsets, bands_, task, tasks_);
      for (std::int64_t band = own.begin; band < own.end; ++band) {
        fill_band(band, blocks, marks_of(task), values);
      }
    });
    return result;
  }

private:
  [[nodiscard]] std::int64_t* marks_of(int task) const {
    return marks_.data() + (task * (inner_blocks_ + alignment));
  }

  [[nodiscard]] std::int64_t first_entry(std::int64_t band) const {
    return matrix_.offsets[band * lines_];
  }

  [[nodiscard]] PositionRange bands_of(int task) const {
    const PositionRange own = share_of_segments(matrix_.offsets, matrix_.segments, task, tasks_);
    return {own.begin / lines_, own.end / lines_};
  }

  // The blocks come in no order, as a matrix of booleans that can be sorted.
  [[nodiscard]] OwnedTensor find_blocks() const {
    const WorkArray<std::uint32_t> found(matrix_.count, destination_.source);
    const WorkArray<std::int64_t> starts(bands_ + 1, destination_.source);
    run_tasks(tasks_, [&](int task) {
      std::int64_t* const marks = marks_of(task);
      const PositionRange own = bands_of(task);
      std::uint32_t* next = found.data() + first_entry(own.begin);
      for (std::int64_t band = own.begin; band < own.end; ++band) {
        const std::uint32_t* const first = next;
        next = matrix_.inner.visit([&](const auto* indices) {
          return list_blocks(indices + first_entry(band), first_entry(band + 1) - first_entry(band),
                             block_of_, marks, next);
        });
        starts[band + 1] = next - first;
      }
    });
    starts[0] = 0;
    std::partial_sum(starts.data(), starts.data() + bands_ + 1, starts.data());

    const int outer = matrix_.outer_dimension;
    Point extents{};
    extents[outer] = bands_;
    extents[1 - outer] = inner_blocks_;
    const TensorType type = plain_matrix_type(destination_.type, OuterForm::dense, outer);
    OwnedTensor pattern(destination_.operation, type.with_element(ElementType::boolean), extents,
                        destination_.source);
    const IntegerWriter indices = pattern.allocate_indices(1, starts[bands_]);
    copy_integers(pattern.allocate_offsets(1, bands_), {starts.data(), ElementType::i64},
                  bands_ + 1);
    pattern.allocate_values(starts[bands_]);
    pattern.zero_values();
    run_tasks(tasks_, [&](int task) {
      const PositionRange own = bands_of(task);
      convert_integers(indices.from(starts[own.begin]),
                       {found.data() + first_entry(own.begin), ElementType::u32},
                       starts[own.end] - starts[own.begin]);
    });
    return pattern;
  }

  void fill_band(std::int64_t band, const MatrixArrays& blocks, std::int64_t* places,
                 ValueArray values) const {
    const std::int64_t line_stride = shape_.strides[matrix_.outer_dimension];
    const std::int64_t stride = shape_.strides[1 - matrix_.outer_dimension];
    const std::int64_t area = shape_.area();
    const std::int64_t bytes = size_of(destination_.type.element);
    const PositionRange own{blocks.offsets[band], blocks.offsets[band + 1]};
    for (std::int64_t block = own.begin, step = width_ * stride; block < own.end; ++block) {
      const std::int64_t index = blocks.inner[block];
      places[index] = (block * area) - (index * step);
    }
    std::memset(values[own.begin * area], 0, static_cast<std::size_t>(own.size() * area * bytes));
    matrix_.inner.visit([&](const auto* indices) {
      with_value_size(bytes, [&](auto size) {
        for (std::int64_t line = 0; own.size() > 0 && line < lines_; ++line) {
          const std::int64_t segment = (band * lines_) + line;
          place_in_blocks<size>(indices, matrix_.values[0],
                                {matrix_.offsets[segment], matrix_.offsets[segment + 1]}, block_of_,
                                places, stride, values[line * line_stride]);
        }
      });
    });
  }

  const WantedMatrix& destination_;
  const MatrixArrays& matrix_;
  BlockShape shape_;
  std::int64_t lines_;
  std::int64_t width_;
  Divider block_of_{static_cast<std::uint64_t>(width_)};
  std::int64_t bands_;
  std::int64_t inner_blocks_;
  int tasks_;
  WorkArray<std::int64_t> marks_;
};

} // namespace

std::optional<OwnedTensor> convert_to_blocks(const WantedMatrix& destination,
                                             const TensorType& type, const Descriptor& matrix) {
  const BlockShape shape(destination.type);
  const int outer = destination.type.level(0).dimension;
  const Point extents = extents_of(type, matrix);
  if (dwarfs(extents[outer] / 4, matrix.size) ||
      dwarfs(extents[1 - outer] / shape.extents[1 - outer], matrix.size) ||
      extents[1 - outer] > largest_value(ElementType::u32)) {
    return std::nullopt;
  }
  WantedMatrix segmented = destination.interim(OuterForm::dense, matrix.size);
  if (extents[1 - outer] > largest_value(segmented.type.index)) {
    segmented.type.index = ElementType::u32;
  }
  MatrixArrays arrays = arrays_of(type, matrix);
  if (arrays.outer_dimension != outer || has_gaps(type, matrix) || !is_ordered(arrays)) {
    const std::optional<OwnedTensor> plain = convert_matrix(segmented, type, matrix);
    return plain ? std::optional(Tiler(destination, arrays_of(*plain)).run()) : std::nullopt;
  }
  OwnedTensor offsets = segmented.blank(extents);
  if (arrays.form != OuterForm::dense) {
    copy_outer_level(arrays, offsets);
    arrays.form = OuterForm::dense;
    arrays.segments = extents[outer];
    arrays.offsets = {offsets.descriptor().axis(1).offsets, segmented.type.offset};
  }
  return Tiler(destination, arrays).run();
}

} // namespace spardial::detail
